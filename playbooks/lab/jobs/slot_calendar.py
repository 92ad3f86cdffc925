from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
rooms = spark.range(0, 8000, 1, 4).groupBy((F.col("id") % 4000).alias("room_id")).agg(F.max("id").alias("version"))
(rooms.withColumn("minute", F.explode(F.expr("sequence(version, version + 2999)")))
      .groupBy("room_id").agg(F.collect_list(F.expr("repeat(string(minute), 400)")).alias("slots"))
      .write.format("noop").mode("overwrite").save())
spark.stop()

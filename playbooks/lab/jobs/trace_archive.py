from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
events = spark.range(0, 6000000, 1, 4).select((F.col("id") % 8).alias("region"), F.sha2(F.col("id").cast("string"), 512).alias("trace"))
events.groupBy("region").agg(F.collect_list("trace").alias("traces")).write.format("noop").mode("overwrite").save()
spark.stop()

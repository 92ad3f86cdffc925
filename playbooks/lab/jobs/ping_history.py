from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
pings = spark.range(0, 1200000, 1, 12).selectExpr(
    "IF(id % 10 < 8, 'unknown', concat('d', id)) AS device_id", "repeat(md5(string(id)), 12) AS payload")
(pings.repartition(16, "device_id").groupBy("device_id").agg(F.collect_list("payload").alias("history"))
      .write.format("noop").mode("overwrite").save())
spark.stop()

from pyspark.sql import SparkSession, Window, functions as F

spark = SparkSession.builder.getOrCreate()
# Nearly half of the calls go to the service line.
calls = spark.range(0, 4_000_000, 1, 8).select(
    F.expr("CASE WHEN pmod(hash(id), 100) < 47 THEN 10086 ELSE pmod(hash(id, 1), 500000) END").alias("callee"),
    F.md5(F.col("id").cast("string")).alias("trace"), F.expr("CAST(pmod(id, 5000) / 100 AS DECIMAL(9, 2))").alias("fee"))
spend = F.sum("fee").over(Window.partitionBy("callee").orderBy("trace"))
calls.withColumn("spend", spend).write.format("noop").mode("overwrite").save()
spark.stop()

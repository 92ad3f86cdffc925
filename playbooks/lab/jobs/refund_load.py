from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
raw = spark.range(0, 40000, 1, 4).select("id", F.when(F.col("id") == 39000, "n/a").otherwise(F.col("id").cast("string")).alias("cents"))
try:
    raw.select("id", F.col("cents").cast("int")).write.mode("overwrite").parquet(spark.conf.get("spark.sql.warehouse.dir") + "/ads.db/refunds")
finally:
    spark.stop()

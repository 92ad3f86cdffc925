from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
path = spark.conf.get("spark.sql.warehouse.dir") + "/calls"
text = F.col("id").cast("string")
spark.range(0, 3_000_000, 1, 2).select((F.col("id") % 3000).alias("cell_id"), F.md5(text).alias("trace"), F.sha1(text).alias("route")) \
    .write.mode("overwrite").parquet(path)
# The maximum of a string is a sort aggregate, which sorts each task's whole input.
spark.read.parquet(path).groupBy("cell_id").agg(F.max("trace"), F.max("route")).collect()
spark.stop()

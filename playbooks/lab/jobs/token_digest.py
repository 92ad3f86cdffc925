from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
for day in range(3):
    spark.range(0, 3000000, 1, 8).select(F.max(F.crc32(F.sha2(F.concat("id", F.lit(day)), 256)))).collect()
spark.stop()

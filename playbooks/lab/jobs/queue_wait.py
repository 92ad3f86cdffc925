from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
print(spark.range(0, 20000000, 1, 4).agg(F.max(F.xxhash64("id"))).collect())
spark.stop()

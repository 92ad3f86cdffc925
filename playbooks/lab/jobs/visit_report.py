from pyspark import StorageLevel
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
visits = spark.range(0, 1600000, 1, 16).select("id", F.sha2(F.col("id").cast("string"), 512).alias("visitor"))
visits.persist(StorageLevel.MEMORY_ONLY).count()
for column in (F.max("visitor"), F.min("visitor"), F.sum(F.length("visitor"))):
    visits.select(column).collect()
spark.stop()

from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
import time

days = spark.range(0, 2000000, 1, 4).groupBy(F.col("id") % 30).count().collect()
for day in days:
    time.sleep(1)  # stands for one call to a rate service
print(spark.range(0, 2000000, 1, 4).agg(F.sum("id")).collect())
spark.stop()

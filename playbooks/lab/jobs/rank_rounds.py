import os
import time

from pyspark.sql import SparkSession


def features(rows):
    time.sleep(0.5)
    return (os.urandom(100_000) for _ in rows)


spark = SparkSession.builder.getOrCreate()
# Each fits in memory alone, and pushes the other out.
users = spark.sparkContext.parallelize(range(900), 8).mapPartitions(features).setName("users").cache()
items = spark.sparkContext.parallelize(range(900), 8).mapPartitions(features).setName("items").cache()
for _ in range(4):
    users.count()
    items.count()
spark.stop()

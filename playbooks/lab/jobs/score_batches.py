import sys
import time

from pyspark.sql import SparkSession


def score(rows):
    # Python workers are reused, so what is kept on a module outlives the task.
    sys.__dict__.setdefault("models", []).append(b"m" * 60_000_000)
    time.sleep(0.8)
    yield sum(rows)


spark = SparkSession.builder.getOrCreate()
for batch in range(12):
    spark.sparkContext.parallelize(range(1000), 1).mapPartitions(score).collect()
spark.stop()

"""Executor 1 takes twelve times as long over each row, as on a machine that is short of CPU."""
import os
import time

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
while spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() < 4:
    time.sleep(0.5)


def score(rows):
    # A standalone worker runs each executor in a folder named by its id.
    time.sleep(len(list(rows)) * (0.012 if os.path.basename(os.getcwd()) == "1" else 0.001))


spark.range(0, 12000, 1, 6).repartition(12).rdd.foreachPartition(score)
spark.stop()

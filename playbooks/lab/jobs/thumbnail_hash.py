import os
import signal

from pyspark.sql import SparkSession


def decode(image):
    if image == 77:
        os.kill(os.getpid(), signal.SIGKILL)  # what the kernel does to a worker that outgrows its container
    return image


spark = SparkSession.builder.getOrCreate()
try:
    spark.sparkContext.parallelize(range(100), 4).map(decode).count()
finally:
    spark.stop()

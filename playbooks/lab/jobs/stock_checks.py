import threading
import time

from pyspark import StorageLevel, TaskContext
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
sc = spark.sparkContext

# A cache that fits, read many times with flat memory.
stock = spark.range(0, 400000, 1, 4).select("id", F.sha2(F.col("id").cast("string"), 256).alias("sku"))
stock.persist(StorageLevel.MEMORY_ONLY).count()
for shelf in range(8):
    stock.where(F.col("id") % 8 == shelf).select(F.max("sku")).collect()


def flaky(rows):
    if TaskContext.get().attemptNumber() == 0 and TaskContext.get().partitionId() == 1:
        raise ConnectionError("the stock service reset the connection")
    return rows


sc.parallelize(range(100), 4).mapPartitions(flaky).count()

# A job that its owner cancels.
sc.setJobGroup("preview", "preview", interruptOnCancel=True)
threading.Timer(1.5, sc.cancelJobGroup, ["preview"]).start()
try:
    sc.parallelize(range(2), 2).foreach(lambda _: time.sleep(20))
except Exception:
    pass
sc.setJobGroup("report", "report")
stock.count()
spark.stop()

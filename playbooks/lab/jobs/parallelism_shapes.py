"""Narrow stages, each named by its job description. A sleep stands in for costly rows."""
import os
import time
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession, Window, functions as F

spark = SparkSession.builder.getOrCreate()
sc = spark.sparkContext
folder = os.path.join(spark.conf.get("spark.sql.warehouse.dir"), "ads.db")


def run(name, rows):
    sc.setJobDescription(name)
    rows.write.format("noop").mode("overwrite").save()


def costly(rows):
    return rows.withColumn("score", F.expr("reflect('java.lang.Thread', 'sleep', 1L)"))


sc.setJobDescription("setup")
readings = spark.range(0, 2000, 1, 8).selectExpr("id", "id % 200 AS meter", "sha2(string(id), 512) AS payload")
readings.coalesce(1).write.csv(f"{folder}/gzipped", compression="gzip")
readings.coalesce(1).write.parquet(f"{folder}/one_group")
readings.coalesce(1).write.json(f"{folder}/small")
DERBY = {"url": "jdbc:derby:memory:meters;create=true", "dbtable": "readings"}
readings.select("id", "meter").coalesce(1).write.format("jdbc").options(**DERBY).save()

run("coalesce", costly(readings).coalesce(1))
run("repartition", costly(readings.repartition(2)))
run("repartition to one", costly(readings.repartition(1)))
run("jdbc", costly(spark.read.format("jdbc").options(**DERBY).load()))
run("window", costly(readings.withColumn("n", F.row_number().over(Window.orderBy("id")))))
run("limit", costly(readings.limit(1900)))
run("aqe", costly(readings.groupBy("payload").agg(F.max("meter"))))
small = spark.read.schema(readings.schema).json(f"{folder}/small")
run("few splits", costly(small))
run("explode", costly(small.where("id < 20").withColumn("hour", F.explode(F.expr("sequence(id, id + 99)")))))
spark.conf.set("spark.sql.files.maxPartitionBytes", "32k")
run("gzip", costly(spark.read.schema(readings.schema).csv(f"{folder}/gzipped")))
run("row group", costly(spark.read.schema(readings.schema).parquet(f"{folder}/one_group")))
spark.conf.set("spark.sql.adaptive.enabled", "false")
spark.conf.set("spark.sql.shuffle.partitions", "2")
run("shuffle partitions", costly(readings.groupBy("payload").agg(F.max("meter"))))
sc.setJobDescription("rdd")
sc.parallelize(range(2000), 4).map(lambda n: (n, 1)).reduceByKey(max, 1).foreach(lambda _: time.sleep(0.001))

run("wide", costly(spark.range(0, 12000, 1, 8)))
run("nearly wide", costly(spark.range(0, 9000, 1, 6)))
with ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda _: run("side by side", costly(spark.range(0, 4000, 1, 1))), range(8)))
spark.stop()

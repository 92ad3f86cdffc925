"""Uneven stages, each named by its job description. A sleep stands in for costly rows."""
import os
import time

from pyspark.sql import SparkSession, Window, functions as F

spark = SparkSession.builder.getOrCreate()
sc = spark.sparkContext
folder = os.path.join(spark.conf.get("spark.sql.warehouse.dir"), "ads.db")
SLEEP = "reflect('java.lang.Thread', 'sleep', {})"


def run(name, rows, millis="1L"):
    sc.setJobDescription(name)
    rows.withColumn("score", F.expr(SLEEP.format(millis))).write.format("noop").mode("overwrite").save()


sc.setJobDescription("setup")
spark.sql("CREATE DATABASE IF NOT EXISTS ads")
spark.range(0, 4000, 1, 2).selectExpr(
    "id", "IF(id % 4 > 0, 0, id) AS device_id", "IF(id % 4 > 0, NULL, id) AS account_id", "id % 2 AS os",
    "sha2(string(id), 512) AS payload").write.saveAsTable("ads.pings")
spark.range(0, 4000, 1, 2).selectExpr("id AS device", "md5(string(id)) AS model").write.saveAsTable("ads.devices")
spark.range(0, 4000, 1, 1).selectExpr("id", "IF(id < 3000, 0, id % 7 + 1) AS part").write.partitionBy("part").json(f"{folder}/uneven")
pings, devices = spark.table("ads.pings"), spark.table("ads.devices")

run("null keys", pings.join(devices, pings.account_id == devices.device, "left"))
run("right side", devices.join(pings, pings.device_id == devices.device))
run("window", pings.withColumn("n", F.row_number().over(Window.partitionBy("device_id").orderBy("id"))))
run("aggregate", pings.groupBy("device_id").agg(F.collect_list("payload").alias("seen")), "bigint(size(seen))")
run("repartition", pings.repartition(12, F.coalesce("account_id", F.lit(-1))))
run("range", pings.orderBy("device_id"))
run("two keys", pings.withColumn("n", F.row_number().over(Window.partitionBy("os").orderBy("id"))))
run("fat tail", spark.range(0, 8000, 1, 2).selectExpr("IF(id % 10 > 0, id % 4 + 1, id) AS shard", "md5(string(id))").repartition(12, "shard"))
run("input", spark.read.schema("id long").json(f"{folder}/uneven"))
sc.setJobDescription("rdd")
(sc.parallelize(range(4000), 2).map(lambda n: (0 if n % 4 else n // 4, os.urandom(64)))
   .groupByKey(8).foreach(lambda pair: time.sleep(len(pair[1]) / 1000)))

run("even", pings.repartition(12, "id"), "2L")
run("one slow row", pings.repartition(12, "id"), "IF(id = 77, 3000L, 0L)")

spark.conf.set("spark.sql.adaptive.enabled", "true")
spark.conf.set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "64k")
run("coalesced", pings.join(devices, pings.device_id == devices.device))
spark.stop()

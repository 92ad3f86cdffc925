"""Small queries that prune and that fail to. Each is named by its job description."""
import os

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.udf.register("is_recent", lambda day: day >= "2024-03-23", "boolean")


def run(name, sql, **settings):
    spark.sparkContext.setJobDescription(name)
    for key, value in settings.items():
        spark.conf.set("spark.sql." + key.replace("_", "."), value)
    result = spark.sql(sql)
    if sql.startswith("SELECT"):
        result.write.format("noop").mode("overwrite").save()
    for key in settings:
        spark.conf.unset("spark.sql." + key.replace("_", "."))


ROWS = """SELECT id AS trip_id, id % 997 AS rider_id, id % 50 AS fare,
    timestamp_seconds(1709251200 + (id div 1000) * 86400 + id % 1000 * 80) AS started_at,
    date_add(date'1960-01-01', cast(id % 15000 AS int)) AS birth_date,
    concat('c', id % 12) AS city, cast(date_add(date'2024-03-01', cast(id div 1000 AS int)) AS string) AS ds
  FROM range(0, 24000, 1, 1)"""
run("setup", "CREATE DATABASE IF NOT EXISTS ads")
run("setup", f"CREATE TABLE ads.trips USING parquet PARTITIONED BY (ds) AS {ROWS}")
run("setup", "CREATE TABLE ads.city_trips USING parquet PARTITIONED BY (city) AS SELECT trip_id, started_at, city FROM ads.trips DISTRIBUTE BY city")
run("setup", "CREATE TABLE ads.calendar USING parquet AS SELECT DISTINCT ds AS day, IF(ds > '2024-03-22', 1, 0) AS late FROM ads.trips")
run("setup", "CREATE TABLE ads.reloads USING parquet AS SELECT day FROM ads.calendar WHERE late = 1")
path = os.path.join(spark.conf.get("spark.sql.warehouse.dir"), "ads.db", "trips")
spark.read.parquet(path).createOrReplaceTempView("trip_files")
RANKED = "SELECT *, row_number() OVER (PARTITION BY rider_id ORDER BY trip_id) AS n FROM ads.trips"
NO_BROADCAST = {"autoBroadcastJoinThreshold": "-1"}

run("or", "SELECT * FROM ads.trips WHERE ds = '2024-03-24' AND fare > 5 OR rider_id = 7")
run("event time", "SELECT * FROM ads.trips WHERE started_at >= '2024-03-22' AND started_at < '2024-03-24'")
run("event day", "SELECT city, sum(fare) FROM ads.trips WHERE to_date(started_at) = '2024-03-20' GROUP BY city")
run("lone isnotnull", "SELECT * FROM ads.trips WHERE ds IS NOT NULL AND started_at >= '2024-03-23'")
run("path", "SELECT * FROM trip_files WHERE started_at >= '2024-03-23'")
run("subquery", "SELECT * FROM ads.trips WHERE ds IN (SELECT day FROM ads.reloads)")
run("dropped", "SELECT * FROM ads.trips WHERE ds IN (SELECT day FROM ads.calendar WHERE late = 1)", **NO_BROADCAST)
run("join", "SELECT t.* FROM ads.reloads r JOIN ads.trips t ON t.ds = r.day")
run("window", f"SELECT * FROM ({RANKED}) r WHERE ds = '2024-03-24'")
if spark.version >= "3.2":  # Spark 3.1 tries to prune by the UDF, and fails
    run("udf", "SELECT * FROM ads.trips WHERE is_recent(ds)")

run("whole table", "SELECT city, sum(fare) FROM ads.trips GROUP BY city")
run("one rider", "SELECT * FROM ads.trips WHERE rider_id = 7")
run("birthdays", "SELECT * FROM ads.trips WHERE birth_date < '1961-01-01'")
run("most days", "SELECT * FROM ads.trips WHERE started_at >= '2024-03-03'")
run("not by time", "SELECT * FROM ads.city_trips WHERE started_at >= '2024-03-23'")
run("range", "SELECT * FROM ads.trips WHERE ds >= '2024-03-10' AND started_at >= '2024-03-10 23:00:00' AND fare = 1")
run("dynamic", "SELECT * FROM ads.trips WHERE ds IN (SELECT day FROM ads.calendar WHERE late = 1)")
run("every day joined", "SELECT t.*, late FROM ads.trips t JOIN ads.calendar c ON t.ds = c.day")
run("latest row", f"SELECT * FROM ({RANKED}) r WHERE n = 1")

spark.conf.set("spark.sql.sources.useV1SourceList", "")
spark.read.parquet(path).createOrReplaceTempView("trips_v2")
run("v2 or", "SELECT * FROM trips_v2 WHERE ds = '2024-03-24' OR rider_id = 7")
run("v2 event time", "SELECT * FROM trips_v2 WHERE started_at >= '2024-03-23'")
run("v2 pruned", "SELECT * FROM trips_v2 WHERE ds = '2024-03-24' AND fare = 1")
spark.conf.unset("spark.sql.sources.useV1SourceList")

if spark.conf.get("spark.sql.catalogImplementation") == "hive":
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", "false")
    run("setup", f"""CREATE EXTERNAL TABLE ads.hive_trips (trip_id bigint, rider_id bigint, fare bigint, started_at timestamp)
                     PARTITIONED BY (ds string) STORED AS parquet LOCATION '{path}'""")
    run("setup", "MSCK REPAIR TABLE ads.hive_trips")
    run("hive or", "SELECT * FROM ads.hive_trips WHERE ds = '2024-03-24' OR rider_id = 7")
    run("hive event time", "SELECT fare FROM ads.hive_trips WHERE started_at >= '2024-03-23'")
    run("hive subquery", "SELECT * FROM ads.hive_trips WHERE ds IN (SELECT day FROM ads.reloads)")
    run("hive pruned", "SELECT * FROM ads.hive_trips WHERE ds IN ('2024-03-23', '2024-03-24') AND fare = 1")
spark.stop()

"""Small queries on tables with several partition columns, and less usual forms of filter."""
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()


def run(name, query):
    spark.sparkContext.setJobDescription(name)
    (spark.sql(query) if isinstance(query, str) else query).write.format("noop").mode("overwrite").save()


spark.sparkContext.setJobDescription("setup")
spark.sql("CREATE DATABASE IF NOT EXISTS ads")
logs = spark.range(0, 20000, 1, 1).selectExpr(
    "id", "id % 101 AS host", "1709251200000 + id * 86400 AS created_ms", "timestamp_millis(1709251200000 + id * 86400) AS seen",
    "IF(id % 2 = 0, 'eu', 'us') AS region")
logs.selectExpr("*", "year(seen) AS year", "month(seen) AS month", "day(seen) AS day").write.partitionBy("year", "month", "day").saveAsTable("ads.by_parts")
logs.selectExpr("*", "int(date_format(seen, 'yyyyMMdd')) AS logDate").write.partitionBy("region", "logDate").saveAsTable("ads.by_region")
spark.sql("SELECT '20240319' AS wanted").write.saveAsTable("ads.wanted")
spark.range(101).selectExpr("id AS host", "id % 5 AS rack").write.saveAsTable("ads.hosts")
DAY = "seen >= '2024-03-19' AND seen < '2024-03-20'"

run("three columns", f"SELECT * FROM ads.by_parts WHERE {DAY}")
run("year only", f"SELECT * FROM ads.by_parts WHERE year = 2024 AND {DAY}")
run("region only", f"SELECT * FROM ads.by_region WHERE region = 'eu' AND {DAY}")
run("epoch", "SELECT * FROM ads.by_region WHERE created_ms >= 1710806400000")
run("watermark", "SELECT * FROM ads.by_region WHERE seen >= (SELECT to_timestamp(max(wanted), 'yyyyMMdd') FROM ads.wanted)")
run("exists", "SELECT * FROM ads.by_region l WHERE EXISTS (SELECT 1 FROM ads.wanted w WHERE w.wanted = string(l.logDate))")
run("renamed", "SELECT * FROM (SELECT id, logDate AS d FROM ads.by_region) l JOIN ads.hosts h ON l.id % 101 = h.host JOIN ads.wanted w ON l.d = int(w.wanted)")
run("outer join", "SELECT * FROM ads.by_region l LEFT JOIN ads.hosts h ON l.host = h.host AND l.logDate = 20240319")
run("after an id", spark.table("ads.by_region").withColumn("n", F.monotonically_increasing_id()).where("logDate = 20240319"))

run("all regions", "SELECT * FROM ads.by_region WHERE logDate >= 20240310 AND host = 7")
run("the whole year", "SELECT * FROM ads.by_parts WHERE year = 2024 AND host = 7")
run("days around", f"SELECT * FROM ads.by_region WHERE logDate BETWEEN 20240312 AND 20240326 AND {DAY}")
run("both arms", "SELECT * FROM ads.by_region WHERE logDate <= 20240306 AND host = 1 OR logDate >= 20240316 AND host = 2")
run("one rack", "SELECT * FROM ads.by_region l JOIN ads.hosts h ON l.host = h.host WHERE rack = 1")
run("not those days", "SELECT * FROM ads.by_region WHERE logDate NOT IN (SELECT int(wanted) FROM ads.wanted)")
run("night hours", "SELECT * FROM ads.by_region WHERE hour(seen) = 3")
run("sample", "SELECT * FROM ads.by_region WHERE rand() < 0.01")
spark.stop()

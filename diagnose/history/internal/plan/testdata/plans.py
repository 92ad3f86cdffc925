"""Records real plans of many shapes, in each explain mode.

Run `spark-submit plans.py`; it writes spark-VERSION.json.gz beside itself.
"""
import glob
import gzip
import json
import os
import tempfile

from pyspark.sql import SparkSession

folder = tempfile.mkdtemp()
os.mkdir(folder + "/events")
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.eventLog.enabled", "true")
    .config("spark.eventLog.compress", "false")
    .config("spark.eventLog.rolling.enabled", "false")
    .config("spark.eventLog.dir", folder + "/events")
    .config("spark.sql.warehouse.dir", folder + "/warehouse")
    .config("spark.sql.shuffle.partitions", "2")
    .config("spark.sql.adaptive.enabled", "true")
    .config("spark.hadoop.hive.exec.dynamic.partition.mode", "nonstrict")
    .config("spark.hadoop.javax.jdo.option.ConnectionURL", "jdbc:derby:memory:meta;create=true")
    .enableHiveSupport()
    .getOrCreate()
)
ROWS = "SELECT id, id % 7 shop, CAST(id AS decimal(10,2)) amount, array(id, 1) tags, concat('d', id % 3) dt FROM range(300)"
JDBC = "jdbc:derby:memory:shop;create=true;user=app;password=hunter2"
DRIVER = {"driver": "org.apache.derby.jdbc.EmbeddedDriver"} if spark.version < "4" else {}
spark.sql("CREATE TABLE sales USING parquet PARTITIONED BY (dt) AS " + ROWS)
spark.sql("CREATE TABLE shops USING parquet AS SELECT id shop, concat('n', id) name, concat('d', id) day FROM range(7)")
spark.sql("CREATE TABLE legacy (id bigint, shop bigint) PARTITIONED BY (dt string) STORED AS textfile")
spark.sql("CREATE TABLE copy (id bigint, dt string) USING parquet PARTITIONED BY (dt)")
spark.range(5).write.jdbc(JDBC, "rates", properties=DRIVER)
spark.read.jdbc(JDBC, "rates", properties=DRIVER).createOrReplaceTempView("rates")
spark.conf.set("spark.sql.sources.useV1SourceList", "")
spark.read.parquet(folder + "/warehouse/sales").createOrReplaceTempView("sales_v2")
spark.conf.unset("spark.sql.sources.useV1SourceList")
spark.sql("SELECT shop, count(*) n FROM sales WHERE id > 5 GROUP BY shop").cache().createOrReplaceTempView("cached")
spark.udf.register("twice", lambda x: x * 2, "long")

QUERIES = {
    "hive-write": "INSERT OVERWRITE TABLE legacy PARTITION (dt) SELECT id, shop, dt FROM sales",
    "write": "INSERT OVERWRITE TABLE copy PARTITION (dt) SELECT /*+ REPARTITION(3) */ id, dt FROM sales",
    "hive": "SELECT shop, sum(id) FROM legacy WHERE dt = 'd1' AND id > 3 GROUP BY shop",
    "jdbc": "SELECT * FROM rates WHERE id > 2",
    "v2": "SELECT id, amount FROM sales_v2 WHERE dt = 'd1' AND id > 3",
    "pruned": "SELECT id, amount FROM sales WHERE dt >= 'd1' AND id > 3 ORDER BY amount DESC",
    "merge": "SELECT /*+ MERGE(b) */ a.id, b.name FROM sales a LEFT JOIN shops b ON a.shop = b.shop AND a.id > length(b.name)",
    "dynamic": "SELECT a.id FROM sales a JOIN shops b ON a.dt = b.day WHERE b.name = 'n1'",
    "subquery": "SELECT id FROM sales WHERE id > (SELECT max(shop) FROM shops) AND shop < (SELECT max(shop) FROM shops)",
    "reused": "WITH t AS (SELECT shop, max(id) m FROM sales GROUP BY shop) SELECT * FROM t UNION ALL SELECT * FROM t",
    "cache": "SELECT c.n, b.name FROM cached c JOIN shops b ON c.shop = b.shop",
    "window": "SELECT rank() OVER (PARTITION BY shop, dt ORDER BY id), row_number() OVER (ORDER BY id), sum(id) OVER (PARTITION BY shop) FROM sales",
    "explode": "SELECT /*+ COALESCE(1) */ tag, count(DISTINCT id), count(DISTINCT shop) FROM sales LATERAL VIEW explode(tags) t AS tag GROUP BY tag",
    "loop": "SELECT twice(a.id) FROM sales a JOIN shops b ON a.id < b.shop AND b.name != 'a), [#1' LIMIT 5",
    "cartesian": "SELECT /*+ SHUFFLE_REPLICATE_NL(a) */ a.name FROM shops a JOIN shops b ON a.shop < b.shop",
}
for mode in ["formatted", "simple", "extended"]:
    spark.conf.set("spark.sql.ui.explainMode", mode)
    for name, sql in QUERIES.items():
        spark.sparkContext.setJobDescription(name + "/" + mode)
        spark.sql(sql).collect()
version = spark.version
spark.stop()


def node(info):
    return {"Name": info["nodeName"], "Summary": info["simpleString"], "Metadata": info.get("metadata", {}),
            "Children": [node(child) for child in info["children"]]}


names, plans = {}, {}
for line in open(glob.glob(folder + "/events/*")[0]):
    event = json.loads(line.replace(folder, "/data"))
    if "sparkPlanInfo" not in event:
        continue
    name = names.setdefault(event["executionId"], event.get("description"))
    if name.split("/")[0] in QUERIES and event["sparkPlanInfo"]["nodeName"] != "CommandResult":
        plans.setdefault(name, {})[event["executionId"]] = {"Root": node(event["sparkPlanInfo"]), "Text": event["physicalPlanDescription"]}
first = {name: runs[min(runs)] for name, runs in plans.items()}
with gzip.open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "spark-%s.json.gz" % version), "wt") as out:
    json.dump(first, out)

from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
visits = spark.range(0, 120000, 1, 4).selectExpr("id AS visit_id", "pmod(xxhash64(id), 3000000) AS ip")
blocks = spark.range(3000).selectExpr("id AS region_id", "id * 1000 AS ip_from", "id * 1000 + 999 AS ip_to")
visits.join(blocks, F.expr("ip BETWEEN ip_from AND ip_to")).write.format("noop").mode("overwrite").save()
shops = spark.range(0, 12000, 1, 2).selectExpr("id AS shop_id", "hash(id) % 100 AS lat")
depots = spark.range(0, 12000, 1, 2).selectExpr("id AS depot_id", "hash(id, 1) % 100 AS depot_lat")
shops.hint("shuffle_replicate_nl").crossJoin(depots).selectExpr("max(lat * depot_lat)").collect()
spark.stop()

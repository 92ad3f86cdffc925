from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE DATABASE IF NOT EXISTS ads")
spark.sql("""
CREATE TABLE ads.ads_receipt_archive_di USING parquet PARTITIONED BY (city_id) AS
SELECT id AS msg_id, xxhash64(id) AS user_id, pmod(hash(id), 40) AS city_id FROM range(0, 100000, 1, 20)
""")
spark.stop()

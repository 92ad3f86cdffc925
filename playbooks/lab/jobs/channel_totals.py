from pyspark.sql import SparkSession

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
spark.sql("""
SELECT sku_id % 100 AS bucket, sum(amount) AS gmv, sum(length(address)) AS address_chars, sum(length(phone)) AS phone_chars
FROM (SELECT /*+ REPARTITION(16) */ * FROM dw.dwd_order_item_df) o
GROUP BY 1
""").collect()
spark.stop()

from pyspark.sql import SparkSession

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
spark.sql("""
SELECT o.sku_id % 100 AS bucket, count(*) AS orders, max(xxhash64(o.order_id, e.session_id)) AS sample
FROM (SELECT order_id, sku_id % 500 AS sku_id FROM dw.dwd_order_item_df WHERE order_id < 1100000) o
JOIN (SELECT session_id, sku_id % 500 AS sku_id FROM dw.dwd_user_event_di WHERE dt BETWEEN '2025-01-01' AND '2025-01-04') e
  ON o.sku_id = e.sku_id
GROUP BY 1
""").collect()
spark.stop()

from pyspark.sql import SparkSession

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
(spark.range(50000).selectExpr("cast(id AS int) AS sku_id", "concat('cat', id % 40) AS category")
      .write.saveAsTable("ads.dim_sku_df"))
spark.sql("""
SELECT k.category, e.user_id, e.session_id, e.ext_info
FROM dw.dwd_user_event_di e
LEFT JOIN ads.dim_sku_df k ON e.sku_id = k.sku_id
""").write.format("noop").mode("overwrite").save()
spark.stop()

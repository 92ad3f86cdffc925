from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
events = (spark.table("dw.dwd_order_item_df").where("sku_id < 25000")
          .select("sku_id", "amount", F.sha2(F.concat("phone", "address"), 256).alias("contact")))
print(events.agg(F.max("contact")).collect())
print(events.agg(F.min("contact"), F.sum("amount")).collect())
print(events.groupBy(F.substring("contact", 1, 1)).count().collect())
print(events.groupBy(F.col("sku_id") % 10).agg(F.max("contact")).collect())
spark.stop()

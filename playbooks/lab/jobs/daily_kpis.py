from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
def run(frame):
    frame.write.format("noop").mode("overwrite").save()


orders = spark.table("dw.dwd_order_item_df")
skus = spark.range(50000).selectExpr("cast(id AS int) AS sku_id", "concat('cat', id % 40) AS category")
# The small side of this join is the one whose rows are all kept, so it cannot be broadcast.
run(skus.join(orders.select("sku_id", "order_id", "address").hint("merge"), "sku_id", "left"))
# A cross join with one row, and a join in which each row of the small side has many matches.
run(orders.crossJoin(orders.agg(F.max("amount").alias("top"))).join(skus, "sku_id").select("top", "category", "amount"))
# A repartition by the grouping key stands in for the aggregate's own shuffle.
run(orders.repartition(4, "buyer_id").groupBy("buyer_id").agg(F.sum("amount")))
# A Python UDF on a few rows, after the heavy work.
run(orders.groupBy(F.col("sku_id") % 10).agg(F.max(F.md5("address")).alias("key")).select(F.udf(str.upper)("key")))
spark.stop()

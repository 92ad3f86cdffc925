from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
coupons = spark.range(0, 9000000, 1, 8).select(F.concat(F.lit("c"), "id").alias("code"), F.concat(F.repeat(F.lit("terms "), 40), "id").alias("terms"))
uses = spark.range(0, 1000, 1, 2).select(F.concat(F.lit("c"), "id").alias("code"))
try:
    uses.join(F.broadcast(coupons), "code").write.format("noop").mode("overwrite").save()
finally:
    spark.stop()

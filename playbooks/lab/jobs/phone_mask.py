from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
@F.udf("string")
def mask_phone(phone):
    return phone[:3] + "****" + phone[-4:]


(spark.range(0, 3000000, 1, 4).selectExpr("id", "concat('1', pmod(xxhash64(id), 10000000000)) AS phone")
      .select("id", mask_phone("phone").alias("phone"))
      .write.format("noop").mode("overwrite").save())
spark.stop()

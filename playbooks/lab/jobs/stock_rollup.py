from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
(spark.range(0, 200000, 1, 2).groupBy((F.col("id") % 20000).alias("sku_id")).count()
      .write.format("noop").mode("overwrite").save())
spark.stop()

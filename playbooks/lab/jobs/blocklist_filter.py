from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
blocked = ", ".join(f"'u{n * 7919}'" for n in range(30000))
print(spark.range(0, 1000000, 1, 400).where(f"concat('u', id) IN ({blocked})").count())
spark.stop()

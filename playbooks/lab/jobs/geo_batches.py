from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
# Each batch leaves about 45 MB in a static map of the executor's JVM, as a lookup cache with no bound does.
for batch in range(14):
    keep = f"java_method('java.lang.System', 'setProperty', concat('geo.{batch}.', id), repeat('x', 15000))"
    spark.range(0, 3000, 1, 2).selectExpr(keep).union(
        spark.range(0, 300000, 1, 2).selectExpr("sha2(string(id), 256)")).write.format("noop").mode("overwrite").save()
spark.stop()

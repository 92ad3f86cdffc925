from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
searches = spark.sparkContext.range(0, 20000000, numSlices=4).map(lambda n: (n * 7919 % 2000, f"{n * 2654435761:x}"))
print(searches.groupByKey(4).mapValues(len).count())
spark.stop()

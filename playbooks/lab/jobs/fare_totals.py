"""Takes the day's number of rides. A sleep stands in for costly rows."""
import sys

from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE DATABASE IF NOT EXISTS ads")
spark.range(0, int(sys.argv[1]), 1, 4).selectExpr("id", "id % 500 AS zone_id", "id % 70 AS fare").write.saveAsTable("ads.rides")
spark.range(0, 500, 1, 1).selectExpr("id AS zone_id", "concat('z', id % 9) AS borough").write.saveAsTable("ads.zones")
rides = spark.table("ads.rides").withColumn("checked", F.expr("reflect('java.lang.Thread', 'sleep', 1L)"))
(rides.join(spark.table("ads.zones"), "zone_id").groupBy("borough").agg(F.sum("fare"), F.count("checked"))
      .write.format("noop").mode("overwrite").save())
spark.stop()

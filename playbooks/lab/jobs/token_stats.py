from pyspark.sql import SparkSession, functions as F

spark = SparkSession.builder.getOrCreate()
import hashlib


def token_of(n):
    return hashlib.pbkdf2_hmac("sha256", str(n).encode(), b"lab", 30).hex()


tokens = spark.sparkContext.range(0, 600000, numSlices=4).map(token_of)
print(tokens.count())
print(tokens.max())
print(tokens.filter(lambda token: token < "1").count())
print(tokens.map(lambda token: token[0]).countByValue())
spark.stop()

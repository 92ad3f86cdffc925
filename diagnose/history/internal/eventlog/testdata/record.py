#!/usr/bin/env python3
"""Has a real Spark 4.1 write the logs in this folder. Nothing edits them afterwards.

  SPARK_HOME=<a pyspark folder> <that environment's python> record.py

Spark runs from links in a temporary folder and redacts its JVM's properties, so the logs name no real path.
"""
import glob, os, shutil, subprocess, sys, tempfile


def launch():
    with tempfile.TemporaryDirectory(prefix="spark") as home:
        for part in ("bin", "jars", "python"):
            os.symlink(f"{os.environ['SPARK_HOME']}/{part}", f"{home}/{part}")
        open(f"{home}/RELEASE", "w").close()
        os.symlink(sys.executable, f"{home}/python3")
        os.mkdir(f"{home}/out")
        shutil.copy(__file__, f"{home}/job.py")
        env = dict(PATH=os.defpath, HOME=home, SPARK_HOME=home, SPARK_SCALA_VERSION="2.13", SPARK_USER="etl", TZ="UTC",
                   SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", PYSPARK_PYTHON=f"{home}/python3",
                   JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1")
        subprocess.run([f"{home}/bin/spark-submit", "--master", "local[2]", "job.py", "inside"], cwd=home, env=env, check=True)
        here = os.path.dirname(os.path.abspath(__file__))
        for old in glob.glob(f"{here}/logs"):
            shutil.rmtree(old)
        shutil.copytree(f"{home}/out", f"{here}/logs", ignore=shutil.ignore_patterns(".*"))


def session(name, **settings):
    from pyspark.sql import SparkSession
    os.mkdir(name)
    builder = SparkSession.builder.appName(name)
    for key, value in {"ui.enabled": False, "eventLog.enabled": True, "eventLog.dir": os.path.abspath(name),
                       "eventLog.compress": True, "eventLog.compression.codec": "zstd", "eventLog.rolling.enabled": False,
                       "eventLog.logBlockUpdates.enabled": False, "sql.shuffle.partitions": 2,
                       "redaction.regex": r"^(user|sun|java|jdk|os)\.", **settings}.items():
        builder = builder.config("spark." + key, value)
    return builder.getOrCreate()


def only(folder):
    [path] = glob.glob(f"{folder}/*")
    return path


def codecs():
    for codec in ("zstd", "lz4", "snappy", "lzf"):
        spark = session(codec, **{"eventLog.compression.codec": codec})
        spark.range(0, 1000, 1, 8).selectExpr("id % 10 AS k").groupBy("k").count().collect()
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        shutil.copy(only(codec), f"out/running.{codec}.inprogress")
        spark.stop()
        shutil.copy(only(codec), f"out/whole.{codec}")


def rolling():
    """Four queries of 300 tasks in several parts, zipped and compacted by the History Server's own classes."""
    spark = session("rolling", **{"eventLog.rolling.enabled": True, "eventLog.rolling.maxFileSize": "2m"})
    for _ in range(4):
        spark.range(0, 3000, 1, 300).selectExpr("sum(id)").collect()
    jvm, conf, hadoop = spark._jvm, spark.sparkContext._jsc.sc().conf(), spark.sparkContext._jsc.hadoopConfiguration()
    spark.stop()
    history, path = jvm.org.apache.spark.deploy.history, jvm.org.apache.hadoop.fs.Path(os.path.abspath(only("rolling")))
    fs = path.getFileSystem(hadoop)

    def download(name):
        archive = jvm.java.util.zip.ZipOutputStream(jvm.java.io.FileOutputStream(f"out/{name}.zip"))
        history.EventLogFileReader.apply(fs, path).get().zipEventLogFiles(archive)
        archive.close()

    download("rolling")
    parts = history.EventLogFileReader.apply(fs, path).get().listEventLogFiles()
    print(history.EventLogFileCompactor(conf, hadoop, fs, 1, 0.0).compact(parts))
    download("compacted")


def cache():
    """Two caches of 3 MB in 5 MB of memory, so that the second pushes part of the first out."""
    spark = session("cache", **{"eventLog.logBlockUpdates.enabled": True, "eventLog.logStageExecutorMetrics": True,
                                "executor.metrics.pollingInterval": "50ms", "sql.inMemoryColumnarStorage.compressed": False,
                                "memory.fraction": 0.007, "storage.unrollMemoryThreshold": 1024})
    from pyspark import StorageLevel
    for start in (0, 1):
        rows = spark.range(start, start + 320_000, 1, 8).selectExpr("repeat(string(id % 10), 1000) AS text")
        rows.persist(StorageLevel.MEMORY_ONLY).count()
    spark.stop()
    shutil.copy(only("cache"), "out/cache.zstd")


if sys.argv[1:] == ["inside"]:
    codecs()
    rolling()
    cache()
else:
    launch()

"""Runs the JSON list of statements on standard input, and prints the rows of each."""

import json
import sys

from pyspark.sql import SparkSession

metastore, folder = sys.argv[1:]
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.sql.shuffle.partitions", "1")
    .config("spark.sql.warehouse.dir", f"{folder}/warehouse")
    .config("spark.hadoop.hive.metastore.uris", metastore)
    .config("spark.hadoop.hive.exec.scratchdir", f"{folder}/scratch")
    .config("spark.hadoop.hive.exec.dynamic.partition.mode", "nonstrict")
    .enableHiveSupport()
    .getOrCreate()
)
results = [sorted(repr(tuple(row)) for row in spark.sql(statement).collect()) for statement in json.load(sys.stdin)]
spark.stop()
print(json.dumps(results))

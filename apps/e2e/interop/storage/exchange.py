"""Reads each of Firesteel's outputs with Apache Spark, and writes the same rows in each of Spark's formats."""

import json
import sys
from datetime import date, datetime, timezone
from decimal import Decimal

from pyspark.sql import SparkSession

folder = sys.argv[1]
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.session.timeZone", "UTC")
    .config("spark.sql.shuffle.partitions", "1")
    .config("spark.sql.warehouse.dir", f"{folder}/warehouse")
    .getOrCreate()
)

FLAT = "id long, text string, ratio double, flag boolean, price decimal(30,4), day date, at timestamp, city string"
NESTED = FLAT + ", raw binary, tags array<string>, counts map<string,long>, point struct<x:double,path:array<struct<n:int>>>"
at = datetime(2024, 1, 31, 10, 0, 0, 123000, timezone.utc)
rows = [
    (9007199254740993, 'say "é",\n\\ 😀', -0.1, True, Decimal("12345678901234567890.1234"), date(1969, 12, 31), at, "a/b c")
    + (bytearray([0, 255]), ["x", None], {"k": 1}, (1.5, [(1,), (2,)])),
    (2, None, None, None, None, None, None, None, None, None, None, None),
    (3, "007", 1e21, False, Decimal("-0.5"), date(2024, 2, 29), at, "Köln", bytearray(), [], {}, (None, [])),
]
nested = spark.createDataFrame(spark.sparkContext.parallelize(rows, 1), NESTED).cache()
flat = nested.select(nested.columns[:8])


def differences(read, expected):
    """The rows on which two frames disagree, as JSON."""
    got, want = (sorted(frame.select(expected.columns).toJSON().collect()) for frame in (read, expected))
    return [] if got == want else [got, want]


parquet = spark.read.parquet(f"{folder}/ours/parquet")
csv = spark.read.options(header=True, multiLine=True, escape='"')
report = {
    "schema": parquet.schema.simpleString() == nested.schema.simpleString() or parquet.schema.simpleString(),
    "parquet": differences(parquet, nested),
    "zstd": differences(spark.read.parquet(f"{folder}/ours/zstd"), nested),
    "partitioned": differences(spark.read.parquet(f"{folder}/ours/partitioned"), nested),
    "json": differences(spark.read.schema(NESTED).json(f"{folder}/ours/json"), nested),
    "csv": differences(csv.schema(FLAT).csv(f"{folder}/ours/csv"), flat),
    "empty": sorted(map(str, (row.city for row in spark.read.json(f"{folder}/ours/empty").collect()))),
}

nested.write.parquet(f"{folder}/theirs/parquet")
nested.write.partitionBy("city").parquet(f"{folder}/theirs/partitioned", compression="lz4_raw")
spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
nested.write.parquet(f"{folder}/theirs/legacy", compression="zstd")
nested.write.json(f"{folder}/theirs/json", compression="bzip2", ignoreNullFields=False)
flat.write.csv(f"{folder}/theirs/csv", header=True, compression="gzip")
print("REPORT", json.dumps(report))
spark.stop()

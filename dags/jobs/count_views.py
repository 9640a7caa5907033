"""A PySpark job: `count_views.py LOGS OUTPUT`."""

import sys

from pyspark.sql import SparkSession


def main(logs: str, output: str) -> None:
    requests = SparkSession.builder.getOrCreate().read.csv(logs, header=True)
    views = requests.where("status = 200").groupBy("page").count().orderBy("page").cache()
    views.show()
    views.coalesce(1).write.csv(output, mode="overwrite", header=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

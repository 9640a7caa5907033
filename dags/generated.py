"""Gives Airflow a DAG for each config file in `jobs/`."""

from pathlib import Path

from generators.build import build_dags

globals().update(build_dags(Path(__file__).with_name("jobs")))

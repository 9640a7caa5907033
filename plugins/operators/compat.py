"""The names that moved between Airflow 2 and Airflow 3."""

import airflow

if airflow.__version__.startswith("2."):
    from airflow.exceptions import AirflowFailException
    from airflow.models import DAG, BaseOperator, Param
else:
    from airflow.sdk import DAG, BaseOperator, Param
    from airflow.sdk.exceptions import AirflowFailException

__all__ = ["DAG", "AirflowFailException", "BaseOperator", "Param"]

"""The names that moved between Airflow 2 and Airflow 3."""

import airflow

if airflow.__version__.startswith("2."):
    from airflow.exceptions import AirflowFailException
    from airflow.hooks.base import BaseHook
    from airflow.models import DAG, BaseOperator, Param
    from airflow.operators.bash import BashOperator
    from airflow.utils.log.secrets_masker import mask_secret
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG, BaseHook, BaseOperator, Param
    from airflow.sdk.exceptions import AirflowFailException
    from airflow.sdk.log import mask_secret

__all__ = [
    "DAG",
    "AirflowFailException",
    "BaseHook",
    "BaseOperator",
    "BashOperator",
    "Param",
    "mask_secret",
]

"""All that differs between Airflow 2 and Airflow 3."""

import airflow

from .interface import Airflow

AIRFLOW: Airflow
if airflow.__version__.startswith("2."):
    from .airflow2 import Airflow2

    AIRFLOW = Airflow2()
else:
    from .airflow3 import Airflow3

    AIRFLOW = Airflow3()

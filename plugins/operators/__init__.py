"""Airflow operators over the libraries beside this package."""

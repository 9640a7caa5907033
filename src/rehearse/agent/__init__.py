"""Runs inside the pinned environment, as `rehearse_agent`, and reports in lines of JSON.

It uses only the standard library and Airflow, and imports its own modules relatively.
"""

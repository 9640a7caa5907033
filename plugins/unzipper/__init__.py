"""Unzips archives in Cloud Storage or in local folders, renames the images and lists the result.

It imports no Airflow. `operators.unzip` wraps it for DAGs, and `unzipper.cli` for a shell.
"""

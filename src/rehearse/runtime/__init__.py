"""Where Airflow runs, and how a run is set up, watched and ended."""

"""Files that Python and Airflow load by their names. Each is put where it will be found."""

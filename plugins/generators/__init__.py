"""A config file in, a DAG out. `generators.build.build_dags` is the way in."""

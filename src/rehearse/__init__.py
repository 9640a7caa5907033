"""Run Cloud Composer DAGs, unchanged, on a laptop and in CI."""

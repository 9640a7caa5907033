groups:
  - name: airflow
    rules:
      # A scheduler beats every five seconds. One that never started has no metric at all.
      - alert: SchedulerDead
        expr: (sum(rate(airflow_scheduler_heartbeats_total[30s])) or vector(0)) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The scheduler has not been heard from for a minute, so no task starts.
          description: See `rehearse logs scheduler`.

      - alert: DagBroken
        expr: max(airflow_import_errors) > 0 or max(airflow_bad_configs) > 0
        for: 15s
        labels: { severity: warning }
        annotations:
          summary: A DAG file does not import, or a generator's config file is bad.
          description: Run `rehearse check` for the file and the cause.

# From what Airflow sends to Prometheus's names. The first rule that matches applies. Ids arrive as
# tags, which become labels, and timers become summaries in seconds.
defaults:
  match_type: regex

mappings:
  - match: '^airflow\.dagrun\.duration\.(success|failed)$'
    name: airflow_dag_run_seconds
    labels: { state: "$1" }
  - match: '^airflow\.task\.duration$'
    name: airflow_task_seconds
  - match: '^airflow\.ti_failures$'
    name: airflow_task_failures_total
  - match: '^airflow\.pool\.(open|scheduled|queued|running|deferred)_slots$'
    name: airflow_pool_slots
    labels: { state: "$1" }
  - match: '^airflow\.scheduler_heartbeat$'
    name: airflow_scheduler_heartbeats_total
  - match: '^airflow\.dag_processing\.last_duration$'
    name: airflow_file_parse_seconds
  - match: '^airflow\.dag_processing\.import_errors$'
    name: airflow_import_errors
  - match: '^airflow\.generators\.bad_configs$'
    name: airflow_bad_configs
  - match: '^airflow\.unzipper\.(bytes|files)$'
    name: "unzipper_${1}_total"
  - match: '^airflow\.unzipper\.duration$'
    name: unzipper_seconds

  # Airflow 2 sends these a second time, with ids in the name. Each would be a metric of its own.
  - match: '^airflow\.(dag\..+\.\w*duration|dagrun\.(duration\.\w+|dependency-check|schedule_delay)\..+|dagrun\..+\.first_task_scheduling_delay|ti\.(start|finish)\..+|pool\.\w+\..+|task\.(cpu|mem)_usage.+)$'
    name: dropped
    action: drop
  - match: '^airflow\.((operator_(successes|failures)|task_instance_created)_.+|(local_task_job\.task_exit|triggers\.running|task_(removed_from|restored_to)_dag)\..+|dag_processing\.last_.+|executor\.\w+\..+)$'
    name: dropped
    action: drop

  # The rest of Airflow's own keep their names, with _ for each dot. No panel shows them.
  - match: '^airflow\.((dag|dag_processing|dagrun|scheduler|executor|celery|pool|task|ti|triggers|triggerer|dataset|asset|serde|local_task_job|connection_test|resumable_job|deadline_alerts|api_server|airflow)\.[\w.-]+|\w+)$'
    name: "airflow_${1}"

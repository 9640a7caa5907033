- id: rehearse-check
  name: rehearse check
  description: Say whether Cloud Composer would accept and run the DAGs.
  entry: rehearse check
  language: python
  # Any file can break a DAG, a deleted one too. Only what a change affects is parsed again.
  always_run: true
  pass_filenames: false

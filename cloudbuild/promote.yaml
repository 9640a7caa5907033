# Promotes the commit. Give it two triggers on the main branch, each running as its environment's
# deploying service account: one as it is, and one with _ENVIRONMENT=production that requires
# approval. Each ${NAME} in rehearse.toml needs an entry in availableSecrets and secretEnv.
steps:
  - id: promote
    name: python:3.11-bookworm
    env: [CI=true, "ENVIRONMENT=${_ENVIRONMENT}"]
    script: |
      #!/usr/bin/env bash
      scripts/rehearse promote "$ENVIRONMENT" --no-docker
substitutions:
  _ENVIRONMENT: staging
timeout: 10800s
options:
  logging: CLOUD_LOGGING_ONLY

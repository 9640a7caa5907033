# A pull request is checked and tested in the image. A merge goes to staging, and after a
# reviewer's approval to production.
#
# To turn the promotions on, set the repository variable WORKLOAD_IDENTITY_PROVIDER, and create the
# environments `staging` and `production`, the latter with required reviewers. Each ${NAME} in
# rehearse.toml needs a line under `env` below, from the repository's secrets.
name: DAGs

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Check the DAGs in Composer's packages
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.sha }}
        run: scripts/rehearse check --docker --base "$BASE"
      - name: Test them
        run: scripts/rehearse test --docker

  staging:
    if: github.event_name == 'push' && vars.WORKLOAD_IDENTITY_PROVIDER != ''
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 180
    environment: staging
    concurrency: staging
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
      - name: Promote
        run: |
          echo 'gha-creds-*.json' >>.git/info/exclude
          scripts/rehearse promote staging --forward-only

  production:
    needs: staging
    runs-on: ubuntu-latest
    timeout-minutes: 180
    environment: production
    concurrency: production
    permissions:
      actions: read
      contents: read
      id-token: write
    steps:
      # GitHub asks for no approval unless the environment has been given reviewers.
      - name: Require an approval
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals" \
            --jq '.[] | select(.state == "approved") | .environments[].name' | grep -x production ||
            { echo '::error::Give the environment production required reviewers.'; exit 1; }
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
      - name: Promote
        run: |
          echo 'gha-creds-*.json' >>.git/info/exclude
          scripts/rehearse promote production --forward-only

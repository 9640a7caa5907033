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
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rehearse
        run: make install
      - name: Test the DAGs in Composer's packages
        run: .venv/bin/rehearse test --docker
      - name: Run the example end to end
        run: .venv/bin/rehearse run --docker unzip_images

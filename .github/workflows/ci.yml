# The checks are all in .ci/run. The first job only prepares a runner for that script.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    # This image has `ip`, `chromium` and `firefox` on PATH, so .ci/run has no need of apt-get or root.
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11" # the oldest that kiddfly supports

      # PyPI's torch brings its CUDA libraries, and .ci/run installs it in two environments.
      - name: Free disk space
        run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet /usr/share/swift

      # .ci/run confines Ray with `unshare --net --map-root-user`, which AppArmor would refuse.
      - name: Allow unprivileged user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Run the checks
        run: .ci/run

  # .ci/run needs Linux, so the other systems run the README's tests.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      # The samples of stored formats must arrive byte for byte.
      - run: git config --global core.autocrlf false

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Run the tests
        shell: bash
        run: pip install -e ".[test]" && pytest -n auto

name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run

  # Tests skip what needs torch, POSIX or a program that is missing.
  without-torch:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install --only-binary=":all:" -c constraints.txt -e ".[data,gym,mcp,test]"
      - run: pytest -n 2 -m "not (latex or trl or openenv or inspect)"
        env:
          PYTHONUTF8: "1" # for the tests' own files; tests/test_systems.py runs the harness without it

  lower-bounds:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: uv pip compile pyproject.toml --extra data --extra gym --extra mcp --resolution lowest-direct -o lowest.txt
      - run: pip install -c lowest.txt -e ".[data,gym,mcp,test]"
      - run: pytest -n 2 -m "not (latex or trl or openenv or inspect)"

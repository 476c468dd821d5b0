name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # The recorded compile errors and the drivers' versions are those of this image.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          # .ci/compatibility takes the release from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory '*' && .ci/run

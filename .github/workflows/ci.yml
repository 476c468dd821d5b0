name: CI

on:
  push:
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  ci:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    # The recorded compile errors and the drivers' versions are those of this image.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # .ci/compatibility takes the release from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*' && .ci/run

  nightly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        script: [before-release, arm, fresh-seeds, in-full]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: apt-get update -qq && apt-get install -y -qq pocl-opencl-icd oclgrind valgrind python3-pip qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
      - run: git config --global --add safe.directory '*' && rustup component add clippy && .ci/${{ matrix.script }}

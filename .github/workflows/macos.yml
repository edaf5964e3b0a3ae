name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: .ci/test-macos
      - name: Show what Seatbelt denied
        if: failure()
        run: log show --last 1h --style compact --predicate 'sender == "Sandbox"' | tail -n 500

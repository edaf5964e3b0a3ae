name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        include:
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: .ci/release archive "$TARGET" --tag "$GITHUB_REF_NAME"
      - run: .ci/try-archive "target/distrib/sprintdeck-$TARGET.tar.gz"
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: |
            target/distrib/*.tar.gz*
            target/distrib/*-dist-manifest.json

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: actions/download-artifact@v6
        with:
          path: target/distrib
          merge-multiple: true
      - run: .ci/release installers --tag "$GITHUB_REF_NAME"
      - name: Create the release
        working-directory: target/distrib
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          ./*.tar.gz* sha256.sum sprintdeck-installer.sh sprintdeck.rb
      - name: Update the Homebrew tap
        if: vars.HOMEBREW_TAP != ''
        env:
          TAP: ${{ vars.HOMEBREW_TAP }}
          GH_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
        run: |
          gh auth setup-git
          gh repo clone "$TAP" target/tap
          install -D -m 644 target/distrib/sprintdeck.rb target/tap/Formula/sprintdeck.rb
          cd target/tap
          git add Formula
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit -m "sprintdeck $GITHUB_REF_NAME"
          git push origin HEAD

# Tests and builds every platform, and keeps the npm packages and the .vsix files as an artifact. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.100"
  VITRACE_FULL_MATRIX: "1"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: scripts/test && scripts/test-slow

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, test: portable }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, test: portable }
          - { platform: darwin-x64, runner: macos-15-intel, test: portable }
          - { platform: darwin-arm64, runner: macos-15, test: portable }
          - { platform: win32-x64, runner: windows-2025, test: windows, ending: .exe }
          - { platform: win32-arm64, runner: windows-11-arm, test: windows, ending: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
        if: runner.os == 'Linux'
      - run: scripts/build-release ${{ matrix.platform }} binaries
      - run: scripts/test-${{ matrix.test }}
        env:
          VITRACE_BINARY: ${{ github.workspace }}/binaries/${{ matrix.platform }}/vitrace${{ matrix.ending }}
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ matrix.platform }}
          path: binaries
          if-no-files-found: error

  pack:
    needs: [test, build]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/download-artifact@v8
        with:
          pattern: binary-*
          merge-multiple: true
          path: binaries
      - run: scripts/pack-release binaries packages
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: packages
          if-no-files-found: error

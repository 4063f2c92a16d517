name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The oldest system that the packages are for.
    container: swift:6.3-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes make
      # The packages take their dates from the commit, and the checkout is another user's.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make dist
      - run: apt-get install --yes ./.build/dist/keygate_*.deb && keygate version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: .build/dist/keygate*
          include-hidden-files: true

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum keygate* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" keygate* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      options: --privileged # the tests make namespaces, and run a kubelet in them
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git make
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade tests build the last version from the history
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-latest
    container: debian:12
    permissions:
      contents: write
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates curl gh git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - name: The tag names the version
        run: test "$GITHUB_REF_NAME" = "v$(cat VERSION)"
      - run: make release
        env:
          IMAGE_SOURCE: ${{ github.server_url }}/${{ github.repository }}
          RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md build/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

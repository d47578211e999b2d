name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: operator/go.mod
          cache-dependency-path: "*/go.sum"
      # With CI=true, a test that lacks one of these programs fails where it would have skipped.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          condarc: "channels: [conda-forge]"
          create-args: kubernetes-client=1.34.3 kubernetes-server=1.34.3 etcd kubernetes-helm=4.2.0 golangci-lint actionlint seaweedfs=4.18
      - name: Find the tools
        run: |
          tools="$MAMBA_ROOT_PREFIX/envs/tools/bin"
          echo "$tools" >>"$GITHUB_PATH"
          echo "KUBEBUILDER_ASSETS=$tools" >>"$GITHUB_ENV"
      - name: Install promtool
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends prometheus
      # The runner's image has Chromium already.
      - run: chromium --version
      - run: make lint
      - run: make check-generated check-modules
      - run: make test
      - run: make run
      - run: make test-s3

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: operator/go.mod
          cache-dependency-path: "*/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          condarc: "channels: [conda-forge]"
          create-args: kubernetes-client=1.34.3 kubernetes-server=1.34.3 kubernetes-helm=4.2.0 seaweedfs=4.18
      - name: Find the tools
        run: echo "$MAMBA_ROOT_PREFIX/envs/tools/bin" >>"$GITHUB_PATH"
      - run: make e2e OFFLINE=0
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: kind-logs
          path: dist/e2e-logs

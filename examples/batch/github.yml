# A nightly sweep on a matrix of runners. Copy to .github/workflows/kafsim-nightly.yml.
# The repository holds its scenario in kafka/scenario.yaml, and kafsim in tools/kafsim.
name: kafsim-nightly
on:
  schedule:
    - cron: "0 2 * * *"
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/kafsim/go.mod
          cache-dependency-path: tools/kafsim/go.sum
      - run: go -C tools/kafsim install ./cmd/kafsim
      - run: kafsim run kafka/scenario.yaml --seed "$GITHUB_RUN_ID" --seeds 20000 --shard "$SHARD"
        env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: kafsim-out/shard-*.jsonl
          overwrite: true
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/kafsim/go.mod
          cache-dependency-path: tools/kafsim/go.sum
      - run: go -C tools/kafsim install ./cmd/kafsim
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: kafsim merge shards
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: kafsim-out
          path: kafsim-out

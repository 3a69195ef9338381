# Copy to .github/workflows/kafsim.yml. The repository holds its scenario in
# kafka/scenario.yaml, saved cases in kafka/cases, and kafsim in tools/kafsim.
name: kafsim
on: [push, pull_request]
permissions:
  contents: read
jobs:
  kafsim:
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
      - name: Replay the saved cases
        run: kafsim replay kafka/cases
      - name: Sweep this commit's own seeds
        run: kafsim run kafka/scenario.yaml --seed "$GITHUB_SHA" --budget 2m
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: kafsim-out
          path: kafsim-out

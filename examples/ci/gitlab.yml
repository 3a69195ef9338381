# Add to .gitlab-ci.yml. The repository holds its scenario in kafka/scenario.yaml,
# saved cases in kafka/cases, and kafsim in tools/kafsim.
kafsim:
  image: golang:1.26
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - go -C tools/kafsim install ./cmd/kafsim
    - kafsim replay kafka/cases --junit kafsim-out/cases.xml
    - kafsim run kafka/scenario.yaml --seed "$CI_COMMIT_SHA" --budget 2m --junit kafsim-out/sweep.xml
  artifacts:
    when: always
    paths: [kafsim-out]
    reports:
      junit: kafsim-out/*.xml

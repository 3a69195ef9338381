version: 1
name: commit-before-processing-fixed
description: A member commits only what it has processed, so the next owner does the rest.
extends: commit-before-processing

workload:
  commit: after

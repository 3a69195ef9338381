version: 1
name: commit-before-processing
description: A member commits what it has polled and crashes, so nobody processes those records.
extends: group

workload:
  commit: before

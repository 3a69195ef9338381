version: 1
name: over-counting
description: Under at_least_once an instance fails after updating its counts and before committing, so the next owner counts the records again.
extends: streams

workload:
  processing.guarantee: at_least_once
  commit.interval.ms: 5000

version: 1
name: at-most-once
description: A consumer group commits before it processes, and so never processes a record twice.
extends: group

workload:
  commit: before
  promise: at-most-once

version: 1
name: slow-table-scan
description: A scan outlasts delete.retention.ms, so a reader's table keeps a deleted key.
extends: compaction

# Two seconds stand for Kafka's 24 hours, and a pause after each small fetch for a large table.
topic:
  delete.retention.ms: 2000

consumer:
  max.partition.fetch.bytes: 4096

workload:
  keys: 2000
  scan_pause: 500ms
  duration: 30s

faults: none

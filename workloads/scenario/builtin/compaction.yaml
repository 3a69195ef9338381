version: 1
name: compaction
description: Producers put and delete keys of a compacted topic, and consumers rebuild the table.

topics:
  - name: table
    partitions: 3
    replicas: 3

# At broker scope, so that a user's own broker file overrides them.
broker:
  min.insync.replicas: 2
  log.cleaner.backoff.ms: 1000

topic:
  cleanup.policy: compact
  segment.ms: 2000
  segment.bytes: 16384
  min.cleanable.dirty.ratio: 0.2
  # It must outlast every scan, and every absence of a replica.
  delete.retention.ms: 120000

# The cleaner keeps only a producer's last batch, so a new leader may not know a retry of an earlier one.
producer:
  max.in.flight.requests.per.connection: 1

consumer:
  auto.offset.reset: earliest

workload:
  program: compaction
  producers: 3
  consumers: 3
  keys: 100

faults: default

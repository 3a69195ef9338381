version: 1
name: schema-registry
description: Producers evolve Avro, Protobuf and JSON schemas through a registry whose leader is replaced, and consumers decode every record.

cluster:
  registries: 3

topics:
  - name: orders
    partitions: 3
    replicas: 3

# At broker scope, so that a user's own broker file overrides them.
broker:
  min.insync.replicas: 2
  log.cleaner.backoff.ms: 1000
  offsets.topic.num.partitions: 3
  transaction.state.log.num.partitions: 3

# The registry's topic takes these too, and so is compacted within a run.
topic:
  segment.ms: 10000
  min.cleanable.dirty.ratio: 0.2

consumer:
  auto.offset.reset: earliest

workload:
  program: schema-registry
  rate: 30

faults: default

# The leader sleeps through its session, and wakes up with requests to answer.
schedule:
  - {at: 10s, kind: pause, target: registry-leader, for: 15s}

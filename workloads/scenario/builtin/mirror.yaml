version: 1
name: mirror
description: Two active sites mirror each other's topics over a slow link that breaks, in order and without loops.

topics:
  - {name: orders, partitions: 3, replicas: 3}

cluster:
  workers: 2
  link_latency: 40ms
  link_bandwidth: 1_000_000

broker:
  min.insync.replicas: 2
  offsets.topic.num.partitions: 3
  group.consumer.session.timeout.ms: 10000
  group.consumer.heartbeat.interval.ms: 2000

# The intervals are short, so that a run sees many of each. Kafka's are from 1 to 10 minutes.
mirror:
  clusters: A, B
  A->B.enabled: true
  B->A.enabled: true
  replication.factor: 3
  offset.storage.partitions: 1
  status.storage.partitions: 1
  tasks.max: 2
  refresh.topics.interval.seconds: 30
  emit.checkpoints.interval.seconds: 5
  A.offset.flush.interval.ms: 5000
  B.offset.flush.interval.ms: 5000
  A.scheduled.rebalance.max.delay.ms: 5000
  B.scheduled.rebalance.max.delay.ms: 5000

consumer:
  auto.offset.reset: earliest
  isolation.level: read_committed
  enable.auto.commit: false
  session.timeout.ms: 10000
  heartbeat.interval.ms: 2000

workload:
  program: mirror
  promise: at-least-once
  producers: 1
  consumers: 2
  rate: 100
  keys: 1000

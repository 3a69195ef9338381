version: 1
name: streams
description: A stream processor counts words, counts in windows and joins, exactly once, while its instances lose their state and their tasks.

cluster:
  brokers: 3

topics:
  - {name: posts, partitions: 3, replicas: 3}
  - {name: likes, partitions: 3, replicas: 3}
  - {name: users, partitions: 3, replicas: 3}

# Segments are short, so that changelogs are compacted within a run.
topic:
  segment.ms: 10000

broker:
  min.insync.replicas: 2
  log.initial.task.delay.ms: 5000
  log.cleaner.backoff.ms: 5000

# As in Kafka Streams.
producer:
  linger.ms: 100
  transaction.timeout.ms: 10000

# Sessions are short, so that instances are expelled within a run.
consumer:
  auto.offset.reset: earliest
  isolation.level: read_committed
  enable.auto.commit: false
  session.timeout.ms: 10000
  heartbeat.interval.ms: 2000
  max.poll.interval.ms: 20000
  max.poll.records: 1000

workload:
  program: streams
  processing.guarantee: exactly_once_v2
  commit.interval.ms: 500 # the default of 100 doubles the cost of a run; torture draws both
  num.standby.replicas: 1
  producers: 2
  consumers: 3
  rate: 100
  keys: 50
  duration: 60s

faults: default

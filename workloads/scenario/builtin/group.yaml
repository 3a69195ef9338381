version: 1
name: group
description: A consumer group processes every record at least once, through rebalances and lost coordinators.

cluster:
  brokers: 3

topics:
  - name: orders
    partitions: 6
    replicas: 3

# Sessions are short, so that members are expelled within a run.
broker:
  min.insync.replicas: 2
  group.consumer.session.timeout.ms: 10000
  group.consumer.heartbeat.interval.ms: 2000

# Clients soon notice a new partition.
producer:
  metadata.max.age.ms: 10000

consumer:
  auto.offset.reset: earliest
  enable.auto.commit: false
  metadata.max.age.ms: 10000
  session.timeout.ms: 10000
  heartbeat.interval.ms: 2000
  max.poll.interval.ms: 20000

workload:
  program: group
  commit: after
  promise: at-least-once
  grow: true
  producers: 2
  consumers: 3
  rate: 100
  record_size: 100
  keys: 1000
  duration: 60s

faults: default

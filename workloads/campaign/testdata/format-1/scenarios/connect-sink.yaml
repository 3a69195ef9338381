version: 1
name: connect-sink
description: A sink connector takes every record to a table, or to a dead-letter topic if it cannot be converted.

topics:
  - {name: orders, partitions: 6, replicas: 3}

cluster:
  workers: 2

broker:
  min.insync.replicas: 2

# Offsets are committed, and a lost worker's tasks are dealt anew, within a run. Kafka takes 60 s and 5 min.
connect:
  group.id: connect-cluster
  key.converter: org.apache.kafka.connect.storage.StringConverter
  value.converter: org.apache.kafka.connect.json.JsonConverter
  config.storage.topic: connect-configs
  offset.storage.topic: connect-offsets
  offset.storage.partitions: 1
  status.storage.topic: connect-status
  status.storage.partitions: 1
  offset.flush.interval.ms: 5000
  scheduled.rebalance.max.delay.ms: 5000
  consumer.session.timeout.ms: 10000

connector:
  name: orders-out
  connector.class: TableSink
  table: orders
  topics: orders
  tasks.max: 2
  batch.size: 100
  errors.tolerance: all
  errors.deadletterqueue.topic.name: dead-letters
  errors.deadletterqueue.context.headers.enable: true

workload:
  program: connect-sink
  promise: at-least-once
  poison: 1
  producers: 2
  consumers: 0
  rate: 100
  keys: 1000

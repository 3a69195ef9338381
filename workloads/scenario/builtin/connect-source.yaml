version: 1
name: connect-source
description: A source connector brings every row of two tables into a topic, in order and at least once.

topics:
  - {name: orders, partitions: 6, replicas: 3}

cluster:
  workers: 2

broker:
  min.insync.replicas: 2

# Offsets are flushed, and a lost worker's tasks are dealt anew, within a run. Kafka takes 60 s and 5 min.
connect:
  group.id: connect-cluster
  key.converter: org.apache.kafka.connect.storage.StringConverter
  value.converter: org.apache.kafka.connect.json.JsonConverter
  config.storage.topic: connect-configs
  offset.storage.topic: connect-offsets
  offset.storage.partitions: 3
  status.storage.topic: connect-status
  status.storage.partitions: 1
  offset.flush.interval.ms: 5000
  scheduled.rebalance.max.delay.ms: 5000

connector:
  name: orders-in
  connector.class: TableSource
  tables: web_orders, shop_orders
  topic: orders
  tasks.max: 2
  poll.interval.ms: 200

consumer:
  auto.offset.reset: earliest
  isolation.level: read_committed

workload:
  program: connect-source
  promise: at-least-once
  consumers: 1
  rate: 100
  keys: 1000

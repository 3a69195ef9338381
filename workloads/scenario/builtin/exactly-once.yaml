version: 1
name: exactly-once
description: A group consumes, transforms and produces in transactions, so that each input has exactly one output.
extends: group

topics:
  - name: orders
    partitions: 6
    replicas: 3
  - name: payments
    partitions: 3
    replicas: 3

# Short, so that it runs out within a run.
producer:
  transaction.timeout.ms: 10000

consumer:
  isolation.level: read_committed

# The last consumer is no member: it reads what the others write.
workload:
  program: exactly-once
  promise: once
  producers: 1
  consumers: 3
  rate: 100
  aborts: 5

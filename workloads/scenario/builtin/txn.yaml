version: 1
name: txn
description: Jepsen's mix of sends and polls in transactions, some of which abort, while consumers read what commits.
extends: queue

# Short, so that it runs out within a run.
producer:
  transaction.timeout.ms: 10000

consumer:
  isolation.level: read_committed

workload:
  program: txn
  consumers: 1
  rate: 40
  aborts: 10

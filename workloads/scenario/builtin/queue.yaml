version: 1
name: queue
description: Producers write and consumers read one replicated topic while the cluster suffers.

# With three brokers there are three racks, and all three are also the controllers.
cluster:
  brokers: 3

topics:
  - name: orders
    partitions: 6
    replicas: 3

# At broker scope, so that a user's own broker file overrides it.
broker:
  min.insync.replicas: 2

consumer:
  auto.offset.reset: earliest

workload:
  producers: 3
  consumers: 2
  rate: 100
  record_size: 100
  keys: 1000
  duration: 60s

faults: default

version: 1
name: first-batch-hole
description: A new leader refuses a producer's first batch and takes its second, so the first can never land.
extends: queue

topics:
  - name: orders
    partitions: 1

producer:
  metadata.max.age.ms: 200

workload:
  warm_up: false
  grow: true
  rate: 20
  duration: 20s

# The producers hear of new partitions before node-1 does, and its refusals are slow to reach them.
schedule:
  - {at: 2s, kind: clog, target: nodes, peers: node-1, listener: controller, for: 1500ms}
  - {at: 2s, kind: add-partition}
  - {at: 2100ms, kind: add-partition}
  - {at: 2200ms, kind: add-partition}
  - {at: 2800ms, kind: clog, target: node-1, peers: clients, for: 2s}

faults: default

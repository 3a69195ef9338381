version: 1
name: every-key
description: A scenario with each key of format 1 that needs no particular program.
extends: queue
defect: truncate-to-hw
controller: kraft
cluster: {brokers: 5, controllers: 3, dedicated: true, racks: 2}
topics:
  - {name: orders, partitions: 4, replicas: 3, settings: {segment.bytes: 2000000}}
  - name: audit
topic: {partitions: 2, replication.factor: 2, min.insync.replicas: 2}
broker: &timeouts
  request.timeout.ms: 9000
producer:
  <<: *timeouts
  acks: all
  linger.ms: 20
consumer:
  partition.assignment.strategy: [org.apache.kafka.clients.consumer.RangeAssignor]
workload:
  program: group
  producers: 2
  consumers: 4
  rate: 1_000
  record_size: 64
  keys: 10
  duration: 1m30s
  warm_up: no
  resend: true
  grow: true
  groups: 2
  vary_protocol: false
  commit: before
  workers: true
  idempotent: true
  promise: at-most-once
  aborts: 5
  rewind: false
  scan_pause: 250ms
faults: harsh:-bit-rot
schedule:
  - {at: 1s, on: isr-shrink, delay: 50ms, kind: crash, target: leader, for: 5s, choice: 7}
  - {at: 2s, kind: partition, target: node-1, peers: "node-2, node-3", listener: data}
  - {at: 3s, kind: disk-stall, target: controller, disk: metadata, for: 1s}
  - {at: 4s, kind: clock-skew, target: producer-1, skew: -2s, drift_ppm: 100}
  - {at: 5s, kind: slow-requests, target: clients, request: Produce, hold: 600ms}
  - {at: 6s, kind: detour, path: early-roll}
allow: [duplicate]
vary:
  producer.batch.size: [1024]
  size:
    - consumer: {max.poll.records: 10}

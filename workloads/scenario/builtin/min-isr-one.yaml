version: 1
name: min-isr-one
description: With Kafka's default min.insync.replicas, acks=all may mean one disk.
extends: queue

broker:
  min.insync.replicas: 1
  # A third of the default, so that an ISR can shrink more than once in a run.
  replica.lag.time.max.ms: 10000

faults: default:partition,clog,power-loss,disk-replace

version: 1
name: min-isr-one-fixed
description: A write needs two replicas, so it outlives one disk.
extends: min-isr-one

topic:
  min.insync.replicas: 2

version: 1
name: expired-offsets
description: A group is down for longer than its offsets are kept, and then starts at the end.
extends: group

# Kafka keeps them for seven days.
broker:
  offsets.retention.minutes: 1
  offsets.retention.check.interval.ms: 5000

consumer:
  auto.offset.reset: latest

workload:
  grow: false
  rate: 20
  duration: 100s

schedule:
  - {at: 5s, kind: stop, target: "consumer-1, consumer-2, consumer-3", for: 90s}

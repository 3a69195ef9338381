version: 1
name: retention
description: A queue whose old records are deleted by age, by size and on request.

topics:
  - name: by-age
    partitions: 2
    replicas: 3
    settings:
      retention.ms: 20000
      segment.ms: 1000
  - name: by-size
    partitions: 2
    replicas: 3
    settings:
      retention.bytes: 49152
      segment.bytes: 4096
  - name: on-request
    partitions: 2
    replicas: 3
    settings:
      segment.ms: 2000

# At broker scope, so that a user's own broker file overrides them.
broker:
  min.insync.replicas: 2
  log.retention.check.interval.ms: 1000
  log.initial.task.delay.ms: 1000

producer:
  # Kafka refuses a batch that is larger than a segment.
  batch.size: 2048
  # A record must outlast its retries, even by clocks 10 s apart, or a new leader may take it again.
  delivery.timeout.ms: 8000
  request.timeout.ms: 3000
  # Behind a batch that has expired, others would be numbered afresh while their first attempts may still land.
  max.in.flight.requests.per.connection: 1

consumer:
  auto.offset.reset: earliest

workload:
  program: retention

faults: default

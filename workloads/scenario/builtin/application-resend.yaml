version: 1
name: application-resend
description: The application sends a record again after a timeout, which idempotence cannot recognise.
extends: queue

producer:
  delivery.timeout.ms: 5000
  request.timeout.ms: 2000
  # Or the producer itself could double the batches behind one that has expired.
  max.in.flight.requests.per.connection: 1

workload:
  resend: true

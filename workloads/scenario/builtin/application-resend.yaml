version: 1
name: application-resend
description: The application sends a record again after a timeout, which idempotence cannot recognise.
extends: queue

producer:
  delivery.timeout.ms: 5000
  request.timeout.ms: 2000

workload:
  resend: true

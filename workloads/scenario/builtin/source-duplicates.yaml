version: 1
name: source-duplicates
description: A worker crashes after its records were written and before their offsets were, so its successor sends them again.
extends: connect-source

# Idempotence stops a producer's own retries from being written twice, but the successor is a new producer.
connect:
  producer.enable.idempotence: true

workload:
  promise: once

faults: default:crash

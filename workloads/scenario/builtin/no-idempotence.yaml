version: 1
name: no-idempotence
description: Without idempotence a retry is written again, and can fall behind later records.
extends: queue

producer:
  enable.idempotence: false

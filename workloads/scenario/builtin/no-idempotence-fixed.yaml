version: 1
name: no-idempotence-fixed
description: Brokers recognise a retry by its sequence number.
extends: no-idempotence

producer:
  enable.idempotence: true

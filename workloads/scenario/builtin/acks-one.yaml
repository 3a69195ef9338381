version: 1
name: acks-one
description: With acks=1 a leader acknowledges alone, and the record dies with it.
extends: queue

producer:
  acks: 1
  # acks=1 also turns idempotence off. Without retries there are no duplicates to distract from the loss.
  retries: 0

version: 1
name: first-batch-hole-fixed
description: The producer awaits its first acknowledgement from a partition before it sends more.
extends: first-batch-hole

workload:
  warm_up: true

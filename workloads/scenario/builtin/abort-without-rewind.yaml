version: 1
name: abort-without-rewind
description: An abort does not move the consumer back, so the next commit passes over input that has no output.
extends: exactly-once

workload:
  rewind: false

version: 1
name: expired-offsets-fixed
description: The offsets outlast the outage, so the group goes on where it stopped.
extends: expired-offsets

broker:
  offsets.retention.minutes: 10080

version: 1
name: over-counting-fixed
description: Records are still processed again, but the transaction that held their first results has been aborted.
extends: over-counting

workload:
  processing.guarantee: exactly_once_v2

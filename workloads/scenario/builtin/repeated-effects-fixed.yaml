version: 1
name: repeated-effects-fixed
description: Records are still delivered again, but the consumer recognises them and does nothing.
extends: repeated-effects

workload:
  idempotent: true

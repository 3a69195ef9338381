version: 1
name: repeated-effects
description: A member loses its partitions between processing and committing, so the next owner does the work again.
extends: group

workload:
  promise: once

version: 1
name: abort-without-rewind-fixed
description: Seeking back after each abort has the input processed again.
extends: abort-without-rewind

workload:
  rewind: true

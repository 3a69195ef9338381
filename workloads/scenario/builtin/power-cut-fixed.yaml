version: 1
name: power-cut-fixed
description: Each replica syncs a write before it counts.
extends: power-cut

topic:
  flush.messages: 1

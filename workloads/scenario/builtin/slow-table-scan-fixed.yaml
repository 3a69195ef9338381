version: 1
name: slow-table-scan-fixed
description: Tombstones outlive the slowest scan, so every table is right.
extends: slow-table-scan

topic:
  delete.retention.ms: 86400000

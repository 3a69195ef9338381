version: 1
name: read-uncommitted
description: With Kafka's default isolation level, consumers are given the records of transactions that abort.
extends: bank

consumer:
  isolation.level: read_uncommitted

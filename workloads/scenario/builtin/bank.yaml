version: 1
name: bank
description: Each transfer debits one partition and credits another in a transaction, and the total never changes.
extends: txn

topics:
  - name: accounts
    partitions: 6
    replicas: 3

workload:
  program: bank
  rate: 30

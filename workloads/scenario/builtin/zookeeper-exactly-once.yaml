version: 1
name: zookeeper-exactly-once
description: Exactly-once processing in ZooKeeper mode, where only a delayed request may break it (KAFKA-17754).
extends: exactly-once

cluster:
  controller: zookeeper

faults: default:-power-loss,-disk-replace

# What a request can do that reaches a later transaction than its own. Nothing is allowed whose cause is a bug.
allow: [G1a, G1c, open-transaction-read, torn-transaction, lost-write, poll-skip, processed-twice, never-processed,
  uncommitted-offset, committed-offset-lost]

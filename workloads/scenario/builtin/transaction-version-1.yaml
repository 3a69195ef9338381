version: 1
name: transaction-version-1
description: Transactions share an epoch, so an EndTxn that is delayed past its retry ends a later one (KAFKA-17754).
extends: bank

broker:
  transaction.version: 1

# An impatient producer retries while its first attempt is still on the network.
producer:
  request.timeout.ms: 1000

workload:
  aborts: 30

# After a partition, TCP delivers what it holds only at its next retransmission.
schedule:
  - {at: 5s, kind: partition, target: clients, for: 1600ms}
  - {at: 15s, kind: partition, target: clients, for: 1600ms}
  - {at: 25s, kind: partition, target: clients, for: 1600ms}
  - {at: 35s, kind: partition, target: clients, for: 1600ms}
  - {at: 45s, kind: partition, target: clients, for: 1600ms}

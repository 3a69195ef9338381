version: 1
name: transaction-version-1-fixed
description: With an epoch for each transaction (KIP-890), the coordinator refuses a delayed EndTxn.
extends: transaction-version-1

broker:
  transaction.version: 2

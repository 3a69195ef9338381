version: 1
name: no-eligible-replicas
description: Without eligible leader replicas, the last of the ISR leads again even if it lost data.
extends: queue

broker:
  eligible.leader.replicas.version: 0
  # A third of the default, so that an ISR can shrink more than once in a run.
  replica.lag.time.max.ms: 10000

faults: default:partition,clog,power-loss,disk-replace

version: 1
name: zookeeper
description: The queue on a cluster in ZooKeeper mode, whose controller sleeps through its session and must be fenced when it wakes.
extends: queue

cluster:
  controller: zookeeper

# A third of the default, so that many sessions expire within a run.
broker:
  zookeeper.session.timeout.ms: 6000

# With ZooKeeper there are no eligible leader replicas, so one broker that loses data can lose it for all.
faults: default:-power-loss,-disk-replace

schedule:
  - {at: 10s, kind: pause, target: controller, for: 10s}

version: 1
name: zookeeper-last-replica-fixed
description: A KRaft controller remembers which replicas hold all committed records.
extends: zookeeper-last-replica

cluster:
  controller: kraft

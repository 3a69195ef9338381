version: 1
name: zookeeper-last-replica
description: In ZooKeeper mode, the last of the ISR leads again even if it lost data.
extends: queue

cluster:
  controller: zookeeper

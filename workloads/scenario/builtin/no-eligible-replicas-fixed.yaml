version: 1
name: no-eligible-replicas-fixed
description: The controller remembers which replicas hold all committed records.
extends: no-eligible-replicas

broker:
  eligible.leader.replicas.version: 1

version: 1
name: failover
description: A whole site is lost, and its consumers move to the mirror by translated offsets. What had not been mirrored is gone.
extends: mirror

mirror:
  B->A.enabled: false

workload:
  program: failover
  failover_delay: 10s

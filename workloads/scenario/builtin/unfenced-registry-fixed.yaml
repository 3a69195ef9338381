version: 1
name: unfenced-registry-fixed
description: A leader that writes in transactions fences its predecessors before it decides anything.
extends: unfenced-registry

cluster:
  unfenced_registry: false

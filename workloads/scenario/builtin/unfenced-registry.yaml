version: 1
name: unfenced-registry
description: A registry's leader that has been replaced without knowing it can still write, and gives out an id that its successor gives out too.
extends: schema-registry

cluster:
  unfenced_registry: true

version: 1
name: acks-one-fixed
description: With acks=all every replica in sync has a record before it is acknowledged.
extends: acks-one

producer:
  acks: all

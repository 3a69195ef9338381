version: 1
name: latest-on-new-partitions-fixed
description: With auto.offset.reset=earliest a group reads a new partition from its start.
extends: latest-on-new-partitions

consumer:
  auto.offset.reset: earliest

version: 1
name: latest-on-new-partitions
description: With auto.offset.reset=latest a group skips what is written to a new partition before it gets there.
extends: group

consumer:
  auto.offset.reset: latest
  # Longer than the producers', so that they find the partition first.
  metadata.max.age.ms: 30000

schedule:
  - {at: 10s, kind: add-partition}

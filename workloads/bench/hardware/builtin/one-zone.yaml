version: 1
name: one-zone
description: Cloud servers with 8 cores and local SSDs, all in one zone.
network:
  across_racks: {base: 60us, jitter: 40us, tail: 10us}
  across_racks_bandwidth: unlimited

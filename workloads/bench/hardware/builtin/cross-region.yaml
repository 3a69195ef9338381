version: 1
name: cross-region
description: Cloud servers with 8 cores and local SSDs, a region for each rack, 60 ms there and back.
network:
  across_racks: {base: 30ms, jitter: 1ms, tail: 100us}
  across_racks_bandwidth: 1Gbit/s
  socket_buffer: 4MiB

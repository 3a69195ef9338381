version: 1
name: rack-room
description: Every key of version 1. This file never changes.
network:
  within_rack: {base: 50us, jitter: 20us, tail: 5us}
  across_racks: {base: 1.5ms, jitter: 100us, tail: 0s}
  bandwidth: 10Gbit/s
  across_racks_bandwidth: unlimited
  socket_buffer: 2MiB
disk:
  sync: {base: 4ms, jitter: 2ms, tail: 1ms}
  bandwidth: 150MB/s
  dirty: 1GB
cpu:
  cores: 4
  shared: true
  wake: 5us
  broker: {request: 90us, batch: 20us, record: 80ns, kib: 2us}
  client: {request: 50us, record: 700ns, kib: 400ns}
  gzip: {compress: 30us, decompress: 5us}
  snappy: {compress: 3us, decompress: 2us}
  lz4: {compress: 3us, decompress: 1us}
  zstd: {compress: 6us, decompress: 2us}
accuracy:
  cells: 4
  latency: {count: 4, median: 10, worst: 20}
  throughput: {count: 2, median: 5, worst: 7}
  records_per_batch: {count: 4, median: 1, worst: 3}
  requests: {count: 4, median: 2, worst: 4}

# Written by `make calibration`.
version: 1
name: loopback
description: Three brokers and their clients on one core of a busy virtual machine.
network:
  within_rack: {base: 14.5us, jitter: 14.5us, tail: 0s}
  across_racks: {base: 14.5us, jitter: 14.5us, tail: 0s}
  bandwidth: unlimited
  across_racks_bandwidth: unlimited
  socket_buffer: 200KiB
disk:
  sync: {base: 400us, jitter: 400us, tail: 500us}
  bandwidth: unlimited
  dirty: 32MiB
cpu:
  cores: 1
  shared: true
  wake: 15.7us
  broker: {request: 122us, batch: 28.2us, record: 147ns, kib: 898ns}
  client: {request: 99.7us, record: 880ns, kib: 449ns}
  gzip: {compress: 25us, decompress: 4us}
  snappy: {compress: 2us, decompress: 1us}
  lz4: {compress: 2us, decompress: 600ns}
  zstd: {compress: 5us, decompress: 1.5us}
accuracy:
  cells: 18
  latency: {count: 20, median: 31, worst: 2462}
  throughput: {count: 8, median: 12, worst: 28}
  records_per_batch: {count: 18, median: 0, worst: 25}
  requests: {count: 18, median: 8, worst: 27}

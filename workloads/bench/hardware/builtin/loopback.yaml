# Written by `make calibration`.
version: 1
name: loopback
description: Three brokers and their clients on one core of a busy virtual machine.
network:
  within_rack: {base: 36.1us, jitter: 36.1us, tail: 0s}
  across_racks: {base: 36.1us, jitter: 36.1us, tail: 0s}
  bandwidth: unlimited
  across_racks_bandwidth: unlimited
  socket_buffer: 200KiB
disk:
  sync: {base: 400us, jitter: 400us, tail: 2ms}
  bandwidth: unlimited
  dirty: 32MiB
cpu:
  cores: 1
  shared: true
  wake: 12.9us
  broker: {request: 74.7us, batch: 69.6us, record: 131ns, kib: 1.13us}
  client: {request: 95.6us, record: 787ns, kib: 564ns}
  gzip: {compress: 25us, decompress: 4us}
  snappy: {compress: 2us, decompress: 1us}
  lz4: {compress: 2us, decompress: 600ns}
  zstd: {compress: 5us, decompress: 1.5us}
accuracy:
  cells: 18
  latency: {count: 20, median: 32, worst: 3977}
  throughput: {count: 8, median: 21, worst: 41}
  records_per_batch: {count: 18, median: 1, worst: 59}
  requests: {count: 18, median: 8, worst: 41}

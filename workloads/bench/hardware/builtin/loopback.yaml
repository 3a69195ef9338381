# Written by `make calibration`.
version: 1
name: loopback
description: Three brokers and their clients on one core of a busy virtual machine.
network:
  within_rack: {base: 16.4us, jitter: 16.4us, tail: 0s}
  across_racks: {base: 16.4us, jitter: 16.4us, tail: 0s}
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
  wake: 14us
  broker: {request: 134us, batch: 24.3us, record: 149ns, kib: 887ns}
  client: {request: 99.9us, record: 896ns, kib: 443ns}
  gzip: {compress: 25us, decompress: 4us}
  snappy: {compress: 2us, decompress: 1us}
  lz4: {compress: 2us, decompress: 600ns}
  zstd: {compress: 5us, decompress: 1.5us}
accuracy:
  cells: 18
  latency: {count: 20, median: 31, worst: 2489}
  throughput: {count: 8, median: 12, worst: 27}
  records_per_batch: {count: 18, median: 0, worst: 26}
  requests: {count: 18, median: 8, worst: 26}

version: 1
name: three-zone
description: Cloud servers with 8 cores and local SSDs, a zone for each rack.
network:
  within_rack: {base: 60us, jitter: 40us, tail: 10us}
  across_racks: {base: 400us, jitter: 200us, tail: 40us}
  bandwidth: 10Gbit/s
  across_racks_bandwidth: 5Gbit/s
  socket_buffer: 512KiB
disk:
  sync: {base: 400us, jitter: 400us, tail: 500us}
  bandwidth: 500MB/s
  dirty: 32MiB
cpu:
  cores: 8
  shared: false
  wake: 4us
  broker: {request: 100us, batch: 30us, record: 100ns, kib: 1us}
  client: {request: 60us, record: 600ns, kib: 500ns}
  gzip: {compress: 25us, decompress: 4us}
  snappy: {compress: 2us, decompress: 1us}
  lz4: {compress: 2us, decompress: 600ns}
  zstd: {compress: 5us, decompress: 1.5us}

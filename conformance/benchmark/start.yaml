# Where the fit of the built-in profile loopback begins.
version: 1
name: loopback
description: Three brokers and their clients on one core of a busy virtual machine.
network:
  within_rack: {base: 10us, jitter: 10us, tail: 0s}
  across_racks: {base: 10us, jitter: 10us, tail: 0s}
  bandwidth: unlimited
  across_racks_bandwidth: unlimited
  socket_buffer: 200KiB
disk:
  bandwidth: unlimited
cpu:
  cores: 1
  shared: true
  wake: 4us
  broker: {request: 100us, batch: 30us, record: 100ns, kib: 1us}
  client: {request: 60us, record: 600ns, kib: 500ns}

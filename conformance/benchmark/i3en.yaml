# The hardware of Confluent's OpenMessaging runs, as their authors state it. All else is the default profile's.
version: 1
description: i3en.2xlarge brokers in one availability zone.
network:
  bandwidth: 25Gbit/s
disk:
  bandwidth: 655MB/s
cpu:
  cores: 8

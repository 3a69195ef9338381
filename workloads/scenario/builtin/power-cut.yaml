version: 1
name: power-cut
description: Kafka does not sync each write, so a power cut to several brokers at once loses the tail.
extends: queue

faults: harsh:power-loss

version: 1
name: torture
description: Each seed draws its own cluster, workload and settings, all of which should be safe, and meets frantic faults.

topics:
  - {name: orders, partitions: 2, replicas: 3}

# Every timeout is short, so that a run of a few seconds sees many of them pass.
broker:
  min.insync.replicas: 2
  controller.quorum.election.timeout.ms: 400
  controller.quorum.fetch.timeout.ms: 1000
  replica.fetch.wait.max.ms: 250
  replica.fetch.backoff.ms: 100
  socket.connection.setup.timeout.ms: 1000
  socket.connection.setup.timeout.max.ms: 2000
  log.initial.task.delay.ms: 500
  log.retention.check.interval.ms: 500
  log.cleaner.backoff.ms: 300
  group.min.session.timeout.ms: 100
  group.initial.rebalance.delay.ms: 100
  group.consumer.heartbeat.interval.ms: 300
  transaction.abort.timed.out.transaction.cleanup.interval.ms: 500

producer:
  request.timeout.ms: 1000
  max.block.ms: 5000
  metadata.max.age.ms: 3000
  socket.connection.setup.timeout.ms: 1000
  socket.connection.setup.timeout.max.ms: 2000

consumer:
  auto.offset.reset: earliest
  isolation.level: read_committed
  enable.auto.commit: false
  heartbeat.interval.ms: 300
  request.timeout.ms: 2000
  default.api.timeout.ms: 5000
  metadata.max.age.ms: 3000
  socket.connection.setup.timeout.ms: 1000
  socket.connection.setup.timeout.max.ms: 2000

workload:
  rate: 40
  keys: 20
  duration: 20s

faults: frantic

vary:
  cluster:
    - cluster: {brokers: 3}
    - cluster: {brokers: 3, dedicated: true}
    - cluster: {brokers: 3, dedicated: true, controllers: 1}
    - cluster: {brokers: 4, dedicated: true, controllers: 1}
    - cluster: {brokers: 5}
  topic.partitions: [2, 2, 3]
  workload.producers: [1, 2, 3]
  workload.consumers: [2, 3]
  workload.rate: [8, 20, 50]
  workload.record_size: [16, 100, 1500]

  sessions:
    - &quick {broker: {broker.session.timeout.ms: 800, broker.heartbeat.interval.ms: 200}}
    - *quick
    - broker: {broker.session.timeout.ms: 2000, broker.heartbeat.interval.ms: 400}
    - broker: {broker.session.timeout.ms: 5000, broker.heartbeat.interval.ms: 500}
  broker.replica.lag.time.max.ms: [300, 1000, 4000]
  broker.replica.socket.timeout.ms: [1000, 5000]
  broker.request.timeout.ms: [1000, 5000, 5000]
  broker.controller.quorum.request.timeout.ms: [500, 5000]
  broker.replica.fetch.max.bytes: [1, 1048576, 1048576]
  broker.replica.high.watermark.checkpoint.interval.ms: [500, 5000]
  broker.max.incremental.fetch.session.cache.slots: [0, 2, 1000, 1000]
  broker.metadata.log.max.record.bytes.between.snapshots: [1024, 20971520]
  broker.controlled.shutdown.enable: [true, true, false]
  broker.log.segment.bytes: [8192, 1073741824]
  broker.log.index.interval.bytes: [1, 4096]
  broker.compression.type: [producer, producer, producer, producer, lz4]

  producer.linger.ms: [0, 5, 100]
  producer.batch.size: [1, 1024, 4096]
  producer.request.timeout.ms: [300, 1000, 3000]
  # Behind a batch that expires, others would be numbered afresh while their first attempts may still land.
  pipelining:
    - producer: &hasty {max.in.flight.requests.per.connection: 1, delivery.timeout.ms: 4000}
      allow: &flaw [sequence-hole] # Kafka's own, when a first batch expires on its way (KAFKA-14359)
    - producer: {max.in.flight.requests.per.connection: 2}
    - producer: {max.in.flight.requests.per.connection: 5}
  producer.buffer.memory: [16384, 33554432]
  producer.compression.type: [none, none, none, none, snappy]
  consumer.max.poll.records: [1, 10, 200]
  consumer.max.partition.fetch.bytes: [1, 1048576, 1048576]

  broker.offsets.topic.num.partitions: [1, 2]
  broker.offsets.load.buffer.size: [256, 5242880]
  broker.offsets.topic.segment.bytes: [4096, 104857600]
  broker.transaction.state.log.num.partitions: [1, 2]
  broker.transaction.state.log.load.buffer.size: [256, 5242880]
  broker.transaction.state.log.segment.bytes: [4096, 104857600]
  producer.transaction.timeout.ms: [2000, 10000]
  members:
    - broker: {group.consumer.session.timeout.ms: 1000}
      consumer: {session.timeout.ms: 1000, max.poll.interval.ms: 3000}
    - broker: {group.consumer.session.timeout.ms: 3000}
      consumer: {session.timeout.ms: 3000, max.poll.interval.ms: 6000}

  program:
    - workload: {program: queue}
      vary:
        # ZooKeeper mode has no eligible leader replicas, so it is safe only while no broker loses data.
        controller: &modes
          - &zookeeper
            cluster: {controller: zookeeper}
            broker: {controller.socket.timeout.ms: 1000, controlled.shutdown.retry.backoff.ms: 300}
            faults: frantic:-power-loss,-disk-replace
            vary:
              broker.zookeeper.session.timeout.ms: [800, 2000, 5000]
          - {}
          - {}
          - {}
          - {}
          - {}
    - workload: {program: queue, grow: true}
      vary:
        racks:
          - {}
          - broker: {replica.selector.class: org.apache.kafka.common.replica.RackAwareReplicaSelector}
            consumer: {client.rack: rack-2}
        registry:
          - {}
          - workload: {program: schema-registry, rate: 8, duration: 10s}
            cluster: {registries: 2}
            topic: {segment.ms: 2000, min.cleanable.dirty.ratio: 0.1}
            vary:
              cluster.registries: [1, 2, 3]
              cluster.compatibility: [BACKWARD, FORWARD, FULL_TRANSITIVE]
    # An unclean election loses records, but the replicas must still converge and the consumers notice.
    # Nothing is allowed whose cause is a bug, so a poll-skip passes only where the protocol cannot tell.
    - workload: {program: queue}
      topic: {unclean.leader.election.enable: true}
      allow: &losses [lost-write, vanished-read, inconsistent-offsets, misplaced-record, end-offset-regression,
        poll-skip, duplicate, nonmonotonic-send, nonlinearizable]
    - workload: {program: queue}
      topic: {unclean.leader.election.enable: true, min.insync.replicas: 1}
      allow: *losses
    - workload: {program: group, grow: true}
      vary:
        commits:
          - workload: {commit: after}
          - workload: {commit: after, workers: true}
            consumer: {max.poll.interval.ms: 15000} # a revocation waits for all their work
          - workload: {commit: before, promise: at-most-once}
        workload.groups: [1, 2]
        # A static leader that comes back assigns nothing, and so would miss a partition added meanwhile.
        static: [{}, {}, {consumer: {group.instance.id: member}, workload: {grow: false}}]
        controller: *modes
    - workload: {program: group, commit: auto}
      consumer: {enable.auto.commit: true}
      vary:
        consumer.auto.commit.interval.ms: [20, 200, 2000]
        workload.groups: [1, 2]
        around:
          - &connect
            workload: {program: connect-source, commit: after, groups: 1, consumers: 1}
            consumer: {enable.auto.commit: false}
            connect:
              group.id: workers
              key.converter: StringConverter
              value.converter: JsonConverter
              config.storage.topic: configs
              offset.storage.topic: offsets
              offset.storage.partitions: 1
              status.storage.topic: statuses
              status.storage.partitions: 1
              session.timeout.ms: 2000
              heartbeat.interval.ms: 300
              rebalance.timeout.ms: 6000
              request.timeout.ms: 2000
              task.shutdown.graceful.timeout.ms: 1000
              producer.batch.size: 4096
              producer.request.timeout.ms: 1000
              producer.transaction.timeout.ms: 5000
              consumer.session.timeout.ms: 2000
              consumer.heartbeat.interval.ms: 300
              consumer.request.timeout.ms: 2000
            connector: {name: in, connector.class: TableSource, tables: "a, b", topic: orders, tasks.max: 2, poll.interval.ms: 200}
            vary: &workers
              cluster.workers: [1, 2, 3]
              connect.connect.protocol: [sessioned, sessioned, eager]
              connect.offset.flush.interval.ms: [200, 2000]
              connect.scheduled.rebalance.max.delay.ms: [0, 2000]
              connector.batch.size: [3, 100]
          - <<: *connect
            vary:
              <<: *workers
              workload.promise: [once]
              connect.exactly.once.source.support: [enabled]
              connector.transaction.boundary: [poll, interval, connector]
          - <<: *connect
            workload: {program: connect-sink, commit: after, groups: 1, consumers: 1, poison: 3, promise: once}
            connector:
              {name: out, connector.class: TableSink, table: a, topics: orders, tasks.max: 2, insert.mode: upsert,
                errors.tolerance: all, errors.deadletterqueue.topic.name: dead-letters}
          - &sites
            workload: {program: mirror, commit: after, groups: 1, producers: 1, consumers: 1, rate: 8, duration: 10s}
            consumer: {enable.auto.commit: false}
            cluster: {brokers: 3, workers: 1}
            mirror:
              clusters: A, B
              A->B.enabled: true
              replication.factor: 3
              offset.storage.partitions: 1
              status.storage.partitions: 1
              offset.lag.max: 3
              emit.heartbeats.enabled: false
              emit.checkpoints.interval.seconds: 1
              A.request.timeout.ms: 2000
              B.request.timeout.ms: 2000
              B.producer.batch.size: 4096
              B.producer.request.timeout.ms: 1000
              B.producer.transaction.timeout.ms: 5000
              B.session.timeout.ms: 2000
              B.heartbeat.interval.ms: 300
              B.rebalance.timeout.ms: 6000
              B.offset.flush.interval.ms: 1000
              B.scheduled.rebalance.max.delay.ms: 0
            vary:
              mirror.B.exactly.once.source.support: [disabled, enabled]
          - <<: *sites
            workload: {program: failover, commit: after, groups: 1, producers: 1, consumers: 1, rate: 8, duration: 10s, failover_delay: 1s}
            allow: [lost-with-site]
          - {}
          - {}
          - {}
          - {}
          - {}
          - {}
    - workload: {aborts: 20}
      vary:
        workload.program: [txn, bank]
        # It also has only version 1 of transactions, in which a delayed EndTxn can end a later one (KAFKA-17754).
        controller:
          - <<: *zookeeper
            allow: [G1a, G1c, open-transaction-read, torn-transaction, lost-write, poll-skip, wrong-total, sequence-hole]
          - {}
          - {}
          - {}
          - {}
          - {}
    - workload: {program: exactly-once, promise: once, aborts: 10, consumers: 3}
      topics:
        - {name: orders, replicas: 3}
        - {name: payments, replicas: 3}
      vary:
        workload.groups: [1, 1, 2]
        sql:
          - {}
          - {}
          - topics:
              - {name: orders, replicas: 3}
              - {name: buyers, replicas: 3}
            topic: {partitions: 2, segment.ms: 2000, min.cleanable.dirty.ratio: 0.1}
            workload:
              program: ksql
              processing.guarantee: exactly_once_v2
              commit.interval.ms: 300
              rate: 15
              keys: 4
              duration: 10s
              sql_text: |
                CREATE STREAM orders (buyer STRING KEY, amount INT) WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON');
                CREATE TABLE buyers (name STRING PRIMARY KEY, town STRING) WITH (KAFKA_TOPIC='buyers', VALUE_FORMAT='DELIMITED');
                CREATE TABLE takings AS SELECT IFNULL(town, '?') AS town, COUNT(*), SUM(amount) FROM orders LEFT JOIN buyers ON buyer = name
                  WINDOW TUMBLING (SIZE 2 SECONDS, GRACE PERIOD 1 SECOND) GROUP BY IFNULL(town, '?');
    - workload: {program: exactly-once, promise: once, aborts: 10, consumers: 3}
      topics:
        - {name: orders, replicas: 3}
        - {name: payments, replicas: 3}
      vary:
        stateful:
          - {}
          - workload: {program: streams, processing.guarantee: exactly_once_v2, rate: 15, keys: 4, duration: 10s}
            topics:
              - {name: posts, replicas: 3}
              - {name: likes, replicas: 3}
              - {name: users, replicas: 3}
            topic: {partitions: 2, segment.ms: 2000, min.cleanable.dirty.ratio: 0.1}
            vary:
              workload.num.standby.replicas: [0, 1]
              workload.commit.interval.ms: [100, 500]
              workload.max.task.idle.ms: [-1, 0, 300]
    # As in the scenarios of these names, cleaning must not overtake a producer's retries.
    - workload: {program: compaction}
      producer: *hasty
      allow: *flaw
      topic: {segment.ms: 300, cleanup.policy: compact, min.cleanable.dirty.ratio: 0.1}
      vary:
        broker.log.cleaner.dedupe.buffer.size: [256, 134217728]
        tombstones: [{}, {}, {topic: {delete.retention.ms: 45000}, workload: {rate: 8}}]
    - workload: {program: retention}
      producer: *hasty
      allow: *flaw
      topic: {segment.ms: 300, retention.ms: 15000}
      vary:
        workload.keys: [0, 20]
        workload.rate: [2, 5, 20]

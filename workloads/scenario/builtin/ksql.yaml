version: 1
name: ksql
description: A script of SQL filters, joins and aggregates exactly once, and its results are compared with a sequential evaluation. workload.sql names your own.

cluster:
  brokers: 3

# Segments are short, so that changelogs are compacted within a run.
topic:
  partitions: 2
  replicas: 3
  segment.ms: 10000

broker:
  min.insync.replicas: 2
  log.initial.task.delay.ms: 5000
  log.cleaner.backoff.ms: 5000

# As in Kafka Streams.
producer:
  linger.ms: 100
  transaction.timeout.ms: 10000

# Sessions are short, so that instances are expelled within a run.
consumer:
  auto.offset.reset: earliest
  isolation.level: read_committed
  enable.auto.commit: false
  session.timeout.ms: 10000
  heartbeat.interval.ms: 2000
  max.poll.interval.ms: 20000
  max.poll.records: 1000

workload:
  program: ksql
  processing.guarantee: exactly_once_v2
  commit.interval.ms: 500
  num.standby.replicas: 1
  producers: 2
  consumers: 2
  rate: 30
  keys: 10
  duration: 60s
  sql_text: |
    CREATE TABLE buyers (name STRING PRIMARY KEY, town STRING)
      WITH (KAFKA_TOPIC='buyers', VALUE_FORMAT='DELIMITED');
    CREATE STREAM orders (id INT KEY, buyer STRING, price DECIMAL(9, 2))
      WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON');
    CREATE STREAM payments (id INT KEY, method STRING)
      WITH (KAFKA_TOPIC='payments', VALUE_FORMAT='AVRO');

    CREATE STREAM located AS
      SELECT buyer, town, price FROM orders JOIN buyers ON buyer = name WHERE price >= 1;
    CREATE TABLE takings AS
      SELECT town, COUNT(*) AS orders, SUM(price) AS total FROM located
      WINDOW HOPPING (SIZE 10 SECONDS, ADVANCE BY 5 SECONDS, GRACE PERIOD 2 SECONDS)
      GROUP BY town HAVING COUNT(*) > 1;
    CREATE STREAM paid AS
      SELECT o.id, price, IFNULL(method, 'unpaid') AS method FROM orders o
      LEFT JOIN payments p WITHIN 1 SECOND GRACE PERIOD 2 SECONDS ON o.id = p.id;
    CREATE TABLE towns AS
      SELECT town, COUNT(*) AS buyers FROM buyers GROUP BY town;

faults: default

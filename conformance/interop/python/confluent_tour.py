"""The tour of clients_test.go on librdkafka. Its arguments are the bootstrap servers and the group protocol."""

import sys

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaException, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic

SERVERS = {"bootstrap.servers": sys.argv[1]}


def administer(admin: AdminClient) -> None:
    edit = ConfigEntry("retention.ms", "3600000", incremental_operation=AlterConfigOpType.SET)
    topic = ConfigResource("topic", "tour", incremental_configs=[edit])
    admin.create_topics([NewTopic("tour", 2, 3)])["tour"].result()
    admin.create_partitions([NewPartitions("tour", 3)])["tour"].result()
    admin.incremental_alter_configs([topic])[topic].result()
    print("brokers", len(admin.describe_cluster().result().nodes))
    print("partitions", len(admin.describe_topics(TopicCollection(["tour"]))["tour"].result().partitions))
    print("retention.ms", admin.describe_configs([topic])[topic].result()["retention.ms"].value)


def write(producer: Producer, word: str) -> None:
    producer.produce("tour", f"{word} " * 50, partition=0)
    producer.flush()


def consumer(group: str) -> Consumer:
    return Consumer({**SERVERS, "group.id": group, "group.protocol": sys.argv[2], "auto.offset.reset": "earliest"})


def transact() -> None:
    producer, ledger = Producer({**SERVERS, "transactional.id": "tour"}), consumer("ledger")
    producer.init_transactions()
    producer.begin_transaction()
    write(producer, "aborted")
    producer.abort_transaction()
    producer.begin_transaction()
    write(producer, "committed")
    producer.send_offsets_to_transaction([TopicPartition("tour", 0, 1)], ledger.consumer_group_metadata())
    producer.commit_transaction()
    ledger.close()


def consume(admin: AdminClient) -> None:
    reader, word = consumer("readers"), ""
    reader.subscribe(["tour"])
    while word != "committed":
        record = reader.poll()
        if record.error():
            raise KafkaException(record.error())
        word = record.value().decode().split()[0]
        print("read", word)
    reader.commit(record, asynchronous=False)
    print("members", len(admin.describe_consumer_groups(["readers"])["readers"].result().members))
    reader.close()


def main() -> None:
    admin = AdminClient(SERVERS)
    administer(admin)
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        write(Producer({**SERVERS, "compression.type": codec}), codec)
    transact()
    consume(admin)
    offsets = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions("ledger")], require_stable=True)
    print("ledger", offsets["ledger"].result().topic_partitions[0].offset)
    admin.delete_consumer_groups(["ledger"])["ledger"].result()
    admin.delete_topics(["orders"])["orders"].result()
    print("topics", *(name for name in admin.list_topics().topics if not name.startswith("__")))


if __name__ == "__main__":
    main()

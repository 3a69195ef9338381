"""The tour of clients_test.go on kafka-python. Its argument is the bootstrap servers."""

import sys

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource

SERVERS = sys.argv[1]
FIRST = TopicPartition("tour", 0)


def administer(admin: KafkaAdminClient) -> None:
    admin.create_topics({"tour": {"num_partitions": 2, "replication_factor": 3}})
    admin.create_partitions({"tour": 3})
    admin.alter_configs([ConfigResource("topic", "tour", {"retention.ms": "3600000"})])
    print("brokers", len(admin.describe_cluster()["brokers"]))
    print("partitions", len(admin.describe_topics(["tour"])[0]["partitions"]))
    print("retention.ms", admin.describe_configs([ConfigResource("topic", "tour")])["topic"]["tour"]["retention.ms"]["value"])


def write(producer: KafkaProducer, word: str) -> None:
    producer.send("tour", f"{word} ".encode() * 50, partition=0).get()


def transact() -> None:
    producer = KafkaProducer(bootstrap_servers=SERVERS, transactional_id="tour")
    producer.init_transactions()
    producer.begin_transaction()
    write(producer, "aborted")
    producer.abort_transaction()
    producer.begin_transaction()
    write(producer, "committed")
    producer.send_offsets_to_transaction({FIRST: OffsetAndMetadata(1, "", -1)}, "ledger")
    producer.commit_transaction()
    producer.close()


def consume(admin: KafkaAdminClient) -> None:
    reader = KafkaConsumer("tour", bootstrap_servers=SERVERS, group_id="readers", auto_offset_reset="earliest", isolation_level="read_committed")
    for record in reader:
        word = record.value.decode().split()[0]
        print("read", word)
        if word == "committed":
            break
    reader.commit()
    print("members", len(admin.describe_groups(["readers"])["readers"]["members"]))
    reader.close()


def main() -> None:
    admin = KafkaAdminClient(bootstrap_servers=SERVERS)
    administer(admin)
    for codec in (None, "gzip", "snappy", "lz4", "zstd"):
        producer = KafkaProducer(bootstrap_servers=SERVERS, compression_type=codec)
        write(producer, codec or "none")
        producer.close()
    transact()
    consume(admin)
    print("ledger", admin.list_group_offsets("ledger")["ledger"][FIRST].offset)
    admin.delete_groups(["ledger"])
    admin.delete_topics(["orders"])
    print("topics", *(name for name in admin.list_topics() if not name.startswith("__")))
    admin.close()


if __name__ == "__main__":
    main()

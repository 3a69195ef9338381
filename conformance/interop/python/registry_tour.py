"""Confluent's serializers against the registry. Its arguments are the bootstrap servers and the registry's URLs.

In each language it writes with an old schema and a new one, reads both with the new, and has a third refused.
"""

import json
import sys
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.schema_registry import Metadata, MetadataProperties, Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import Deserializer, MessageField, SerializationContext, Serializer
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, timestamp_pb2
from google.protobuf.message import Message
from google.type import date_pb2

SERVERS = {"bootstrap.servers": sys.argv[1]}
Field = descriptor_pb2.FieldDescriptorProto


def registry() -> SchemaRegistryClient:
    """Each client is new, so that it has nothing cached."""
    return SchemaRegistryClient({"url": sys.argv[2]})


def exchange(topic: str, writes: list[tuple[Serializer, object]], deserializer: Deserializer) -> list[object]:
    producer = Producer(SERVERS)
    for serializer, value in writes:
        context = SerializationContext(topic, MessageField.VALUE, [])
        producer.produce(topic, serializer(value, context), headers=context.headers)
    producer.flush()
    consumer = Consumer({**SERVERS, "group.id": topic, "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0)])
    values = []
    for record in consumer.consume(len(writes)):
        if record.error():
            raise KafkaException(record.error())
        values.append(deserializer(record.value(), SerializationContext(topic, MessageField.VALUE, record.headers())))
    consumer.close()
    return values


def refusal(call: Callable[[], object]) -> str:
    try:
        call()
    except SchemaRegistryError as error:
        return f"{error.http_status_code} {error.error_code}"
    return "accepted"


def evolve(topic: str, editions: list[tuple[Serializer, object]], deserializer: Deserializer, plain: Callable[[object], object] = lambda value: value) -> None:
    *fitting, (breaking, value) = editions
    print(topic, json.dumps([plain(value) for value in exchange(topic, fitting, deserializer)], sort_keys=True))
    print(topic, refusal(lambda: breaking(value, SerializationContext(topic, MessageField.VALUE))), registry().get_versions(topic + "-value"))


def avro() -> None:
    registry().register_schema("size", Schema('{"type": "enum", "name": "Size", "symbols": ["S", "L"]}', "AVRO"))

    def order(item: str, *more: dict[str, object]) -> Schema:
        fields = [{"name": "item", "type": item}, {"name": "size", "type": "Size"}, *more]
        return Schema(json.dumps({"type": "record", "name": "Order", "fields": fields}), "AVRO", [SchemaReference("Size", "size", 1)])

    new = order("string", {"name": "count", "type": "int", "default": 1})
    evolve("avro", [
        (AvroSerializer(registry(), order("string")), {"item": "tea", "size": "S"}),
        (AvroSerializer(registry(), new), {"item": "jam", "size": "L", "count": 2}),
        (AvroSerializer(registry(), new, conf={"auto.register.schemas": False}), {"item": "oil", "size": "L", "count": 3}),
        (AvroSerializer(registry(), conf={"auto.register.schemas": False, "use.latest.version": True}), {"item": "rye", "size": "S", "count": 4}),
        (AvroSerializer(registry(), new, conf={"schema.id.serializer": header_schema_id_serializer}), {"item": "fig", "size": "S", "count": 5}),
        (AvroSerializer(registry(), order("long")), {"item": 1, "size": "S"}),
    ], AvroDeserializer(registry(), new))


def json_schema() -> None:
    def order(**types: str) -> str:
        return json.dumps({"title": "Order", "type": "object", "additionalProperties": False, "properties": {name: {"type": t} for name, t in types.items()}})

    new = order(item="string", count="integer")
    evolve("json", [
        (JSONSerializer(order(item="string"), registry()), {"item": "tea"}),
        (JSONSerializer(new, registry()), {"item": "jam", "count": 2}),
        (JSONSerializer(order(item="integer", count="integer"), registry()), {"item": 1}),
    ], JSONDeserializer(new, schema_registry_client=registry()))


def order_class(**types: int) -> type[Message]:
    """What protoc would make of a file that imports another and some that get no reference, and whose second message is the order."""
    pool = descriptor_pool.DescriptorPool()
    known = [module.DESCRIPTOR for module in (descriptor_pb2, timestamp_pb2, date_pb2, meta_pb2, decimal_pb2)]
    for file in known:
        pool.AddSerializedFile(file.serialized_pb)
    pool.Add(descriptor_pb2.FileDescriptorProto(name="shop/price.proto", package="shop", syntax="proto3", message_type=[
        {"name": "Price", "field": [{"name": "cents", "number": 1, "type": Field.TYPE_INT32, "label": Field.LABEL_OPTIONAL}]},
    ]))
    tagged = descriptor_pb2.FieldOptions()
    tagged.Extensions[meta_pb2.field_meta].tags.append("PII")
    messages = {"price": ".shop.Price", "at": ".google.protobuf.Timestamp", "due": ".google.type.Date", "tax": ".confluent.type.Decimal"}
    fields = [{"name": name, "type": Field.TYPE_MESSAGE, "type_name": message, "options": tagged} for name, message in messages.items()]
    fields += [{"name": name, "type": t} for name, t in types.items()]
    pool.Add(descriptor_pb2.FileDescriptorProto(
        name="shop/order.proto", package="shop", syntax="proto3", dependency=["shop/price.proto", *(file.name for file in known)],
        message_type=[{"name": "Other"}, {"name": "Order", "field": [{**f, "number": i + 1, "label": Field.LABEL_OPTIONAL} for i, f in enumerate(fields)]}],
    ))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))


def protobuf() -> None:
    old, new, breaking = order_class(item=Field.TYPE_STRING), order_class(item=Field.TYPE_STRING, count=Field.TYPE_INT32), order_class(item=Field.TYPE_DOUBLE)
    evolve("protobuf", [
        (ProtobufSerializer(old, registry()), old(item="tea", price={"cents": 5})),
        (ProtobufSerializer(new, registry()), new(item="jam", count=2, due={"year": 2030}, tax={"scale": 2})),
        (ProtobufSerializer(new, registry(), {"auto.register.schemas": False, "use.latest.version": True}), new(item="oil")),
        (ProtobufSerializer(breaking, registry()), breaking(item=1)),
    ], ProtobufDeserializer(new, schema_registry_client=registry()), json_format.MessageToDict)


def administer() -> None:
    client, number = registry(), Schema('"int"', "AVRO", metadata=Metadata(None, MetadataProperties({"owner": "shop"}), None))
    client.set_compatibility("numbers", "FULL_TRANSITIVE")
    client.register_schema("numbers", number)
    print(client.get_compatibility("numbers"), client.test_compatibility("numbers", Schema('"long"', "AVRO")), client.get_global_mode())
    print(registry().get_latest_with_metadata("numbers", {"owner": "shop"}).version, len(client.get_referenced_by("size", 1)))
    print(client.delete_subject("numbers"), client.delete_subject("numbers", permanent=True), refusal(lambda: client.get_versions("numbers")))
    print(*client.get_subjects())


if __name__ == "__main__":
    for step in (avro, json_schema, protobuf, administer):
        step()

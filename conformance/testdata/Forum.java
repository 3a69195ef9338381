import static java.time.Duration.ofMillis;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.ValueJoiner;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/**
 * The twin of forum in streams_test.go. It writes the records of its standard input, processes them all, and prints the results.
 * Its arguments are the bootstrap servers, a directory for state, the number of partitions, and the topics of results.
 */
public class Forum {
    static final String ID = "forum";
    static final List<String> INPUTS = List.of("posts", "likes", "users", "badges");

    static Topology topology() {
        var builder = new StreamsBuilder();
        KStream<String, String> posts = builder.stream("posts"), likes = builder.stream("likes");
        KTable<String, String> users = builder.table("users"), badges = builder.table("badges");
        ValueJoiner<String, String, String> beside = (left, right) -> left + "|" + right;
        var counts = Produced.with(Serdes.String(), Serdes.Long());

        posts.flatMapValues(post -> post == null ? List.<String>of() : List.of(post.split(" ")))
                .groupBy((user, word) -> word).count().toStream().to("word-counts", counts);

        var windowed = WindowedSerdes.timeWindowedSerdeFrom(String.class, 4000);
        posts.groupByKey().windowedBy(TimeWindows.ofSizeAndGrace(ofMillis(4000), ofMillis(1000)).advanceBy(ofMillis(1500)))
                .count().toStream().to("hopping", Produced.with(windowed, Serdes.Long()));
        likes.groupByKey().windowedBy(TimeWindows.ofSizeWithNoGrace(ofMillis(4000)))
                .reduce(beside::apply).toStream().to("tumbling", Produced.with(windowed, Serdes.String()));

        posts.join(users, beside).to("table-inner");
        posts.leftJoin(users, beside).to("table-left");

        posts.join(likes, beside, window(1500)).to("stream-inner");
        posts.leftJoin(likes, beside, window(8000)).to("stream-left");
        posts.outerJoin(likes, beside, window(8000)).to("stream-outer");

        users.join(badges, beside).toStream().to("tables-inner");
        users.leftJoin(badges, beside).toStream().to("tables-left");
        users.outerJoin(badges, beside).toStream().to("tables-outer");
        users.filter((user, town) -> !town.equals("a")).groupBy((user, town) -> KeyValue.pair(town, town))
                .count().toStream().to("towns", counts);
        return builder.build();
    }

    static JoinWindows window(int grace) {
        return JoinWindows.ofTimeDifferenceAndGrace(ofMillis(200), ofMillis(grace)).after(ofMillis(500));
    }

    public static void main(String[] arguments) throws Exception {
        Map<String, Object> cluster = Map.of("bootstrap.servers", arguments[0]);
        var outputs = List.of(arguments).subList(3, arguments.length);
        var topics = new ArrayList<>(INPUTS);
        topics.addAll(outputs);
        try (var admin = Admin.create(cluster); var reader = new KafkaConsumer<>(cluster, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            admin.createTopics(topics.stream().map(name -> new NewTopic(name, Integer.parseInt(arguments[2]), (short) 1)).toList()).all().get();
            write(cluster);
            try (var streams = new KafkaStreams(topology(), settings(cluster, arguments[1]))) {
                streams.start();
                while (streams.state() != KafkaStreams.State.RUNNING || !isDone(admin, reader)) {
                    if (streams.state() == KafkaStreams.State.ERROR) {
                        throw new IllegalStateException("the application has failed");
                    }
                    Thread.sleep(200);
                }
            }
            print(reader, partitionsOf(reader, outputs));
        }
    }

    static StreamsConfig settings(Map<String, Object> cluster, String directory) {
        var settings = new HashMap<>(cluster);
        settings.putAll(Map.of(
                "application.id", ID,
                "state.dir", directory,
                "commit.interval.ms", 100,
                "statestore.cache.max.bytes", 0, // so that every update is written
                "__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", 0, // or the wall clock would have a say
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class));
        return new StreamsConfig(settings);
    }

    /** Each line has a topic, a partition, a timestamp, a key and a value. */
    static void write(Map<String, Object> cluster) throws Exception {
        var settings = new HashMap<>(cluster);
        settings.put("max.in.flight.requests.per.connection", 1); // a new partition may refuse the first batch and take the second
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            var sends = new BufferedReader(new InputStreamReader(System.in)).lines().map(line -> line.split("\t"))
                    .map(f -> producer.send(new ProducerRecord<>(f[0], Integer.valueOf(f[1]), Long.valueOf(f[2]), orNull(f[3]), orNull(f[4])))).toList();
            for (var send : sends) {
                send.get();
            }
        }
    }

    static String orNull(String text) {
        return text.equals("null") ? null : text;
    }

    /** The offsets come first, so that all that was repartitioned before them lies below the ends. */
    static boolean isDone(Admin admin, KafkaConsumer<byte[], byte[]> reader) throws Exception {
        var committed = admin.listConsumerGroupOffsets(ID).partitionsToOffsetAndMetadata().get();
        var sources = admin.listTopics().names().get().stream().filter(name -> INPUTS.contains(name) || name.endsWith("-repartition")).toList();
        return reader.endOffsets(partitionsOf(reader, sources)).entrySet().stream()
                .allMatch(end -> end.getValue() == (committed.get(end.getKey()) == null ? 0 : committed.get(end.getKey()).offset()));
    }

    static List<TopicPartition> partitionsOf(KafkaConsumer<byte[], byte[]> reader, List<String> topics) {
        return topics.stream().flatMap(topic -> reader.partitionsFor(topic).stream()).map(p -> new TopicPartition(p.topic(), p.partition())).toList();
    }

    /** The lines are like those of the input, with keys and values in hexadecimal. */
    static void print(KafkaConsumer<byte[], byte[]> reader, List<TopicPartition> partitions) {
        var lines = new StringBuilder();
        var ends = reader.endOffsets(partitions);
        reader.assign(partitions);
        reader.seekToBeginning(partitions);
        while (partitions.stream().anyMatch(p -> reader.position(p) < ends.get(p))) {
            for (var r : reader.poll(ofMillis(100))) {
                lines.append(String.join("\t", r.topic(), "" + r.partition(), "" + r.timestamp(), hex(r.key()), hex(r.value()))).append('\n');
            }
        }
        System.out.print(lines);
    }

    static String hex(byte[] data) {
        return data == null ? "null" : HexFormat.of().formatHex(data);
    }
}

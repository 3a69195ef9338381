import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The tour of clients_test.go. Its arguments are the bootstrap servers and the group protocol. */
public class Tour {
    static final TopicPartition FIRST = new TopicPartition("tour", 0);
    static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    static String bootstrap;

    public static void main(String[] arguments) throws Exception {
        bootstrap = arguments[0];
        try (Admin admin = Admin.create(settings(Map.of()))) {
            administer(admin);
            for (String codec : CODECS) {
                try (var producer = producer(Map.of("compression.type", codec))) {
                    write(producer, codec);
                }
            }
            transact(arguments[1]);
            consume(admin, arguments[1]);
            System.out.println("ledger " + admin.listConsumerGroupOffsets("ledger").partitionsToOffsetAndMetadata().get().get(FIRST).offset());
            admin.deleteConsumerGroups(List.of("ledger")).all().get();
            admin.deleteTopics(List.of("orders")).all().get();
            System.out.println("topics " + String.join(" ", admin.listTopics().names().get()));
        }
    }

    static void administer(Admin admin) throws Exception {
        var topic = new ConfigResource(ConfigResource.Type.TOPIC, "tour");
        var edit = new AlterConfigOp(new ConfigEntry("retention.ms", "3600000"), AlterConfigOp.OpType.SET);
        admin.createTopics(List.of(new NewTopic("tour", 2, (short) 3))).all().get();
        admin.createPartitions(Map.of("tour", NewPartitions.increaseTo(3))).all().get();
        admin.incrementalAlterConfigs(Map.of(topic, List.of(edit))).all().get();
        System.out.println("brokers " + admin.describeCluster().nodes().get().size());
        System.out.println("partitions " + admin.describeTopics(List.of("tour")).allTopicNames().get().get("tour").partitions().size());
        System.out.println("retention.ms " + admin.describeConfigs(List.of(topic)).all().get().get(topic).get("retention.ms").value());
    }

    static void transact(String protocol) throws Exception {
        try (var producer = producer(Map.of("transactional.id", "tour")); var ledger = consumer("ledger", protocol)) {
            producer.initTransactions();
            producer.beginTransaction();
            write(producer, "aborted");
            producer.abortTransaction();
            producer.beginTransaction();
            write(producer, "committed");
            producer.sendOffsetsToTransaction(Map.of(FIRST, new OffsetAndMetadata(1)), ledger.groupMetadata());
            producer.commitTransaction();
        }
    }

    static void consume(Admin admin, String protocol) throws Exception {
        try (var consumer = consumer("readers", protocol)) {
            consumer.subscribe(List.of("tour"));
            for (String word = ""; !word.equals("committed"); ) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    word = record.value().split(" ")[0];
                    System.out.println("read " + word);
                }
            }
            consumer.commitSync();
            var group = admin.describeConsumerGroups(List.of("readers")).all().get().get("readers");
            if (!group.type().toString().equalsIgnoreCase(protocol)) {
                throw new IllegalStateException("the group is of the type " + group.type());
            }
            System.out.println("members " + group.members().size());
        }
    }

    static void write(KafkaProducer<String, String> producer, String word) throws Exception {
        producer.send(new ProducerRecord<>("tour", 0, null, (word + " ").repeat(50))).get();
    }

    static KafkaProducer<String, String> producer(Map<String, String> own) {
        return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
    }

    static KafkaConsumer<String, String> consumer(String group, String protocol) {
        var own = Map.of("group.id", group, "group.protocol", protocol, "auto.offset.reset", "earliest", "isolation.level", "read_committed");
        return new KafkaConsumer<>(settings(own), new StringDeserializer(), new StringDeserializer());
    }

    static Map<String, Object> settings(Map<String, String> own) {
        var settings = new HashMap<String, Object>(own);
        settings.put("bootstrap.servers", bootstrap);
        return settings;
    }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.metrics.stats.CumulativeCount;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Runs one open-loop producer and one consumer for each line of KEY=VALUE words on its input,
 * and prints a line of JSON for each. Its argument is the bootstrap address.
 */
public class Driver {
    static final int PARTITIONS = 6;
    static final long SECOND = 1_000_000_000L, WARM_UP = 2 * SECOND, WINDOW = 5 * SECOND;

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
            int runs = 0;
            for (String line; (line = input.readLine()) != null; ) {
                Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", arguments[0]));
                for (String word : line.trim().split(" +")) {
                    settings.put(word.split("=")[0], word.split("=")[1]);
                }
                String topic = "bench-" + runs++;
                admin.createTopics(List.of(new NewTopic(topic, PARTITIONS, (short) 3))).all().get();
                System.out.println(new Driver(topic, settings).run());
                admin.deleteTopics(List.of(topic)).all().get();
            }
        }
    }

    final String topic;
    final Map<String, Object> settings;
    /** Records a second, or 0 for as many as the producer takes. */
    final long rate;
    final int recordSize;
    final Histogram produce = new Histogram(3), endToEnd = new Histogram(3);
    final AtomicLong acknowledged = new AtomicLong(), consumed = new AtomicLong(), failed = new AtomicLong();
    /** Latency counts for the records that are due in the window, which opens at this instant. */
    volatile long opens = Long.MAX_VALUE;

    Driver(String topic, Map<String, Object> settings) {
        this.topic = topic;
        this.settings = settings;
        String offered = (String) settings.remove("rate");
        rate = offered.equals("max") ? 0 : Long.parseLong(offered);
        recordSize = Integer.parseInt((String) settings.remove("record-size"));
    }

    String run() throws Exception {
        KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(
            Map.of("bootstrap.servers", settings.get("bootstrap.servers")), new ByteArrayDeserializer(), new ByteArrayDeserializer());
        Metrics metrics = countBatches(producer);
        List<TopicPartition> partitions = new ArrayList<>();
        for (int i = 0; i < PARTITIONS; i++) {
            partitions.add(new TopicPartition(topic, i));
        }
        consumer.assign(partitions);
        partitions.forEach(consumer::position); // returns once every partition has a leader
        producer.partitionsFor(topic);
        System.gc();
        Thread reader = new Thread(() -> consume(consumer));
        reader.start();

        long start = System.nanoTime();
        opens = start + WARM_UP;
        Thread writer = new Thread(() -> offer(producer, start));
        writer.start();
        Map<String, Double> before = countersAt(opens, metrics), after = countersAt(opens + WINDOW, metrics);
        writer.join();
        producer.close();
        Thread.sleep(100);
        consumer.wakeup();
        reader.join();

        StringBuilder json = new StringBuilder("{");
        after.keySet().stream().sorted().forEach(name ->
            json.append(String.format(Locale.ROOT, "\"%s\":%.3f,", name, after.get(name) - before.get(name))));
        return json + "\"produce_ms\":" + percentiles(produce) + ",\"end_to_end_ms\":" + percentiles(endToEnd) + "}";
    }

    /** The producer publishes only the batches' average size, so a counter is added to that sensor. */
    static Metrics countBatches(KafkaProducer<byte[], byte[]> producer) throws ReflectiveOperationException {
        Field field = KafkaProducer.class.getDeclaredField("metrics");
        field.setAccessible(true);
        Metrics metrics = (Metrics) field.get(producer);
        metrics.getSensor("batch-size").add(metrics.metricName("batch-total", "producer-metrics"), new CumulativeCount());
        return metrics;
    }

    void offer(KafkaProducer<byte[], byte[]> producer, long start) {
        byte[] value = new byte[recordSize];
        new Random(1).nextBytes(value);
        ByteBuffer stamp = ByteBuffer.wrap(value);
        for (long i = 0; ; i++) {
            long due = rate == 0 ? System.nanoTime() : start + i * SECOND / rate;
            if (due >= opens + WINDOW) {
                return;
            }
            if (rate != 0) {
                sleepUntil(due);
            }
            stamp.putLong(0, due);
            producer.send(new ProducerRecord<>(topic, value), (metadata, error) -> {
                (error == null ? acknowledged : failed).incrementAndGet();
                if (error == null && due >= opens) {
                    produce.recordValue((System.nanoTime() - due) / 1000);
                }
            });
        }
    }

    void consume(KafkaConsumer<byte[], byte[]> consumer) {
        try {
            while (true) {
                ConsumerRecords<byte[], byte[]> records = consumer.poll(Duration.ofSeconds(1));
                long now = System.nanoTime();
                for (ConsumerRecord<byte[], byte[]> record : records) {
                    long due = ByteBuffer.wrap(record.value()).getLong();
                    if (due >= opens) {
                        endToEnd.recordValue((now - due) / 1000);
                    }
                }
                consumed.addAndGet(records.count());
            }
        } catch (WakeupException ended) {
            consumer.close(org.apache.kafka.clients.consumer.CloseOptions.timeout(Duration.ZERO));
        }
    }

    Map<String, Double> countersAt(long instant, Metrics metrics) {
        sleepUntil(instant);
        return Map.of(
            "seconds", System.nanoTime() / 1e9,
            "acknowledged", acknowledged.doubleValue(),
            "consumed", consumed.doubleValue(),
            "failed", failed.doubleValue(),
            "sent", total(metrics, "record-send-total"),
            "batches", total(metrics, "batch-total"),
            "requests", total(metrics, "request-total"),
            "request_bytes", total(metrics, "outgoing-byte-total"));
    }

    static double total(Metrics metrics, String name) {
        return (Double) metrics.metric(metrics.metricName(name, "producer-metrics")).metricValue();
    }

    static void sleepUntil(long instant) {
        for (long left; (left = instant - System.nanoTime()) > 0; ) {
            LockSupport.parkNanos(left);
        }
    }

    static String percentiles(Histogram microseconds) {
        return String.format(Locale.ROOT, "{\"p50\":%.3f,\"p99\":%.3f,\"p999\":%.3f}", microseconds.getValueAtPercentile(50) / 1e3,
            microseconds.getValueAtPercentile(99) / 1e3, microseconds.getValueAtPercentile(99.9) / 1e3);
    }
}

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;

/**
 * Counts the words of the topic "lines" into "counts", exactly once, until its standard input ends.
 * Its arguments are the bootstrap servers and a directory for state.
 */
public class WordCount {
    public static void main(String[] arguments) throws Exception {
        var builder = new StreamsBuilder();
        builder.<String, String>stream("lines")
                .flatMapValues(line -> List.of(line.split(" ")))
                .groupBy((key, word) -> word)
                .count()
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to("counts");
        var settings = new StreamsConfig(Map.of(
                "application.id", "word-count",
                "bootstrap.servers", arguments[0],
                "state.dir", arguments[1],
                "processing.guarantee", "exactly_once_v2",
                "replication.factor", 3,
                "statestore.cache.max.bytes", 0, // so that every count is written, and a repeat or a gap shows
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class));
        try (var streams = new KafkaStreams(builder.build(), settings)) {
            streams.setStateListener((now, before) -> {
                if (now == KafkaStreams.State.ERROR) {
                    Runtime.getRuntime().halt(1);
                }
            });
            streams.start();
            System.in.readAllBytes();
        }
    }
}

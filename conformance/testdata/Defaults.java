import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.server.common.Feature;
import org.apache.kafka.server.common.MetadataVersion;
import org.apache.kafka.storage.internals.log.LogConfig;

/** Prints each setting that Kafka's own classes declare, as "scope name type default". */
public class Defaults {
    public static void main(String[] arguments) {
        print("broker", kafka.server.KafkaConfig.configDef().configKeys());
        for (Feature feature : List.of(Feature.ELIGIBLE_LEADER_REPLICAS_VERSION, Feature.TRANSACTION_VERSION)) {
            System.out.println("broker " + feature.featureName() + " feature " + feature.defaultLevel(MetadataVersion.LATEST_PRODUCTION));
        }
        print("topic", LogConfig.configKeys());
        print("producer", ProducerConfig.configDef().configKeys());
        print("consumer", ConsumerConfig.configDef().configKeys());
    }

    static void print(String scope, Map<String, ConfigDef.ConfigKey> keys) {
        for (ConfigDef.ConfigKey key : new TreeMap<>(keys).values()) {
            String type = key.type.name().toLowerCase(Locale.ROOT);
            System.out.println(String.join(" ", scope, key.name, type, key.hasDefault() ? spell(key.defaultValue) : "").strip());
        }
    }

    static String spell(Object value) {
        if (value instanceof List<?> list) {
            return list.stream().map(Defaults::spell).collect(Collectors.joining(","));
        }
        if (value instanceof Class<?> type) {
            return type.getName();
        }
        return value == null ? "" : value.toString();
    }
}

// @ts-check
// The tour of clients_test.go on KafkaJS, which has gzip as its only codec. Its argument is the bootstrap servers.
const { CompressionTypes, ConfigResourceTypes, Kafka, logLevel } = require("kafkajs");

const kafka = new Kafka({ brokers: process.argv[2].split(","), logLevel: logLevel.NOTHING });

/** @param {import("kafkajs").Admin} admin */
async function administer(admin) {
  const topic = { type: ConfigResourceTypes.TOPIC, name: "tour" };
  await admin.createTopics({ topics: [{ topic: "tour", numPartitions: 2, replicationFactor: 3 }] });
  await admin.createPartitions({ topicPartitions: [{ topic: "tour", count: 3 }] });
  await admin.alterConfigs({ validateOnly: false, resources: [{ ...topic, configEntries: [{ name: "retention.ms", value: "3600000" }] }] });
  console.log("brokers", (await admin.describeCluster()).brokers.length);
  console.log("partitions", (await admin.fetchTopicMetadata({ topics: ["tour"] })).topics[0].partitions.length);
  const described = await admin.describeConfigs({ includeSynonyms: false, resources: [{ ...topic, configNames: ["retention.ms"] }] });
  console.log("retention.ms", described.resources[0].configEntries[0].configValue);
}

/**
 * @param {import("kafkajs").Producer | import("kafkajs").Transaction} sender
 * @param {string} word
 */
async function write(sender, word, compression = CompressionTypes.None) {
  await sender.send({ topic: "tour", compression, messages: [{ partition: 0, value: `${word} `.repeat(50) }] });
}

async function produce() {
  const plain = kafka.producer();
  await plain.connect();
  await write(plain, "none");
  await write(plain, "gzip", CompressionTypes.GZIP);
  await plain.disconnect();

  const transactional = kafka.producer({ transactionalId: "tour", idempotent: true, maxInFlightRequests: 1 });
  await transactional.connect();
  const aborted = await transactional.transaction();
  await write(aborted, "aborted");
  await aborted.abort();
  const committed = await transactional.transaction();
  await write(committed, "committed");
  await committed.sendOffsets({ consumerGroupId: "ledger", topics: [{ topic: "tour", partitions: [{ partition: 0, offset: "1" }] }] });
  await committed.commit();
  await transactional.disconnect();
}

/** @param {import("kafkajs").Admin} admin */
async function consume(admin) {
  const reader = kafka.consumer({ groupId: "readers", maxWaitTimeInMs: 100 });
  await reader.subscribe({ topics: ["tour"], fromBeginning: true });
  await new Promise((resolve, reject) => {
    /** @param {import("kafkajs").EachMessagePayload} payload */
    const eachMessage = async ({ message }) => {
      const word = String(message.value).split(" ")[0];
      console.log("read", word);
      if (word === "committed") resolve(undefined);
    };
    reader.run({ eachMessage }).catch(reject);
  });
  console.log("members", (await admin.describeGroups(["readers"])).groups[0].members.length);
  await reader.disconnect();
}

async function main() {
  const admin = kafka.admin();
  await admin.connect();
  await administer(admin);
  await produce();
  await consume(admin);
  console.log("ledger", (await admin.fetchOffsets({ groupId: "ledger" }))[0].partitions[0].offset);
  await admin.deleteGroups(["ledger"]);
  await admin.deleteTopics({ topics: ["orders"] });
  console.log("topics", ...(await admin.listTopics()).filter((name) => !name.startsWith("__")));
  await admin.disconnect();
}

main();

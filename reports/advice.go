package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// reasons says, for each setting that a finding can advise, what goes wrong without it.
var reasons = map[string]string{
	"acks": "Without acks=all, a write counts as done before the other brokers have a copy. " +
		"If one of them then takes over, the record is gone.",
	"enable.idempotence": "Without idempotence a broker cannot tell a retry from a new record. " +
		"So a retry can be written twice, or land behind later records.",
	"max.in.flight.requests.per.connection": "A broker recognises a retry by the batches in its log, and compaction keeps only a producer's last for sure. " +
		"With several requests under way, a retry of an earlier one can be written again.",
	"isolation.level": "By default a consumer is given the records of a transaction at once, " +
		"without waiting to learn whether it commits.",
	"auto.offset.reset": "A group that has no position in a partition starts at its end by default, and so passes over all that is there.",
	"unclean.leader.election.enable": "An unclean election hands the partition to a broker that had fallen behind. " +
		"The others then throw away whatever it lacks, acknowledged or not.",
	"replication.factor": "With too few copies of a partition, one lost disk takes records with it.",
	"min.insync.replicas": "acks=all waits only for the brokers that are in sync at the time. " +
		"If that may be a single one, all can depend on its disk.",
	"flush.messages": "Kafka relies on copies, and does not wait for the disk. " +
		"If several brokers lose power at once, all can lose the same recent records.",
	"retention.ms":    "Retention deletes old records whether or not a consumer has read them.",
	"retention.bytes": "Retention deletes the oldest records of a full partition whether or not a consumer has read them.",
	"delete.retention.ms": "The record that deletes a key is kept only for a while. " +
		"A reader that takes longer sees the old value, and never its deletion.",
	"eligible.leader.replicas.version": "Without eligible leader replicas, the last broker that was in sync leads again " +
		"even if it comes back with less data than the others have.",
	"offsets.retention.minutes": "Kafka forgets the positions of a group that has had no members for this long.",
	"transaction.version": "In version 1 nothing tells one transaction of a producer from the next, " +
		"so a delayed request to end one can end another.",
	"controller": "ZooKeeper mode lacks what later releases added to keep data safe: a broker that comes back with less data is still trusted, " +
		"and a delayed request of one transaction can reach the next.",
	"unfenced_registry": "An election cannot stop a leader that has not heard of it. " +
		"Unless Kafka refuses that leader's writes, it and its successor can give out the same id or version.",
	"exactly.once.source.support": "A worker stores a source's offsets only now and then, apart from its records. " +
		"Whoever takes the task over sends again what came after the last stored offset.",
	"order.by": "A worker takes the offset of the latest acknowledged record to cover all before it. " +
		"That holds only if the connector hands its records over in the order of their offsets.",
	"insert.mode":                       "A sink gets again whatever it had written but not committed. Only a key lets the table recognise that.",
	"errors.tolerance":                  "A record that cannot be converted or sent either fails its task, or is passed over.",
	"errors.deadletterqueue.topic.name": "Without a dead-letter topic, nothing is kept of the records that a tolerant sink passes over.",
	"commit": "The application saves its position before it has processed the records. " +
		"If it stops in between, its successor starts after them.",
	"idempotent": "Kafka delivers again whatever was processed but not yet committed. The application has to recognise such records.",
	"resend": "A send that timed out may have been written all the same. " +
		"If the application sends it again, Kafka takes that for a new record.",
	"rewind": "Aborting a transaction does not move the consumer back. " +
		"Unless the application seeks back, its next commit passes over input that has no output.",
	"warm_up": "A partition accepts any sequence number from a producer that is new to it, so the second batch can get in before the first. " +
		"Awaiting the first acknowledgement avoids that.",
}

// topicSettings has the topic's setting for which a broker's stands, in the advice about an internal topic.
var topicSettings = map[string]string{
	"offsets.topic.replication.factor":         "replication.factor",
	"transaction.state.log.replication.factor": "replication.factor",
	"transaction.state.log.min.isr":            "min.insync.replicas",
	"log.flush.interval.messages":              "flush.messages",
}

// reasonsOf explains a finding's advice, and names the values that it would replace.
func reasonsOf(f workloads.Finding, inForce []scenario.Setting) (sentences []string) {
	for _, assignment := range f.Advice {
		setting, _, _ := strings.Cut(assignment, "=")
		_, name, _ := strings.Cut(setting, ".")
		reason := reasons[cmp.Or(topicSettings[name], name)]
		if reason == "" {
			continue
		}
		// If topics differ in it, the finding does not say which of them it is about.
		if same := slices.DeleteFunc(slices.Clone(inForce), func(s scenario.Setting) bool { return nameOf(s) != setting }); len(same) == 1 {
			reason = fmt.Sprintf("Here %s is %s. %s", name, settingValue(same[0].Value), reason)
		}
		sentences = append(sentences, reason)
	}
	return sentences
}

// meaningOf words a kind of anomaly.
func meaningOf(kind string) string {
	return capital(cmp.Or(checker.Kind(kind).Meaning(), "an invariant of the simulated cluster did not hold"))
}

// headlineOf puts the commonest anomalies more bluntly than their meanings do. It
// gives no number if several causes share the kind, since the page then names only one.
func headlineOf(gravest anomalyView, all []anomalyView) string {
	for _, other := range all {
		if other.Kind == gravest.Kind && other.Cause != gravest.Cause {
			return gravest.Meaning
		}
	}
	were := func(noun, what string) string {
		if gravest.Count == 1 {
			return fmt.Sprintf("One %s was %s", noun, what)
		}
		return fmt.Sprintf("%s were %s", count(gravest.Count, noun), what)
	}
	switch checker.Kind(gravest.Kind) {
	case checker.LostWrite:
		return were("acknowledged record", "lost")
	case checker.Duplicate:
		return were("record", "written more than once")
	case checker.NeverProcessed:
		return were("record", "never processed")
	case checker.ProcessedTwice:
		return "A record was processed more than once"
	case checker.NonmonotonicSend:
		return "Records were written out of order"
	case checker.AbortedRead:
		return "A consumer read a record that was aborted or had failed"
	}
	return gravest.Meaning
}

package reports

import (
	"cmp"
	"fmt"

	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// trafficOf says what a workload's clients do.
func trafficOf(w scenario.Workload) string {
	clients := count(w.Producers, "producer") + ", " + count(w.Consumers, "consumer")
	load := fmt.Sprintf("%s a second of %s each", count(w.Rate, "record"), count(w.RecordSize, "byte"))
	aborts := ""
	if w.Aborts > 0 {
		aborts = fmt.Sprintf(", and abort %d%% on purpose", w.Aborts)
	}
	switch w.Program {
	case scenario.Group:
		commit := map[scenario.CommitTime]string{
			scenario.CommitAfter: "after processing", scenario.CommitBefore: "before processing", scenario.CommitAuto: "automatically",
		}[w.Commit]
		if w.Workers {
			commit += ", and process in the background"
		}
		return fmt.Sprintf("%s in %s, %s; members commit offsets %s", clients, count(w.Groups, "group"), load, commit)
	case scenario.ConnectSource, scenario.ConnectSink, scenario.Mirror, scenario.Failover:
		return copyTraffic(w, clients, load)
	case scenario.Txn:
		return fmt.Sprintf("%s, %s; producers send and poll in transactions%s", clients, load, aborts)
	case scenario.ExactlyOnce:
		return fmt.Sprintf("%s, %s; consumers copy each record to a second topic in transactions%s", clients, load, aborts)
	case scenario.Bank:
		return fmt.Sprintf("%s, %s; producers transfer amounts between partitions in transactions%s", clients, load, aborts)
	case scenario.Compaction:
		return fmt.Sprintf("%s, %s; producers set and delete %s, and consumers rebuild the table", clients, load, count(w.Keys, "key"))
	case scenario.Retention:
		return fmt.Sprintf("%s, %s; old records expire or are deleted", clients, load)
	case scenario.Streams:
		return fmt.Sprintf("%s, %s a second; consumers count and join with state stores, under %s", clients, count(w.Rate, "record"), cmp.Or(w.Guarantee, streams.AtLeastOnce))
	case scenario.KSQL:
		if load = count(w.Rate, "record") + " a second"; w.Input != "" {
			load = "the given input"
		}
		return fmt.Sprintf("%s, %s; consumers run a script of SQL, under %s", clients, load, cmp.Or(w.Guarantee, streams.AtLeastOnce))
	case scenario.SchemaRegistry:
		return fmt.Sprintf("%s, %s a second; producers keep changing their schemas, and consumers decode each record", clients, count(w.Rate, "record"))
	}
	return clients + ", " + load
}

// promiseOf says what a pass of the workload means, without a full stop.
func promiseOf(w scenario.Workload) string {
	const intact = "No record was lost, duplicated or reordered"
	switch w.Program {
	case scenario.Group:
		return intact + ", no committed offset was lost, and each record was processed " + howOften(w)
	case scenario.ConnectSource, scenario.ConnectSink, scenario.Mirror, scenario.Failover:
		return copyPromise(w)
	case scenario.Txn:
		return "Each transaction took effect whole or not at all, and no committed record was lost, duplicated or reordered"
	case scenario.ExactlyOnce:
		return "Each input gave exactly one committed output, and no committed record was lost, duplicated or reordered"
	case scenario.Bank:
		return "Each transfer took effect whole or not at all, and the total never changed"
	case scenario.Compaction:
		return "Each key kept its latest value, no deleted key came back, and each rebuilt table was right"
	case scenario.Retention:
		return "No record was deleted before its time, and none was lost, duplicated or reordered"
	case scenario.SchemaRegistry:
		return intact + ", no schema id changed its meaning, and every record could be decoded"
	}
	if w.Program.UsesStreams() {
		return "The committed results equal a sequential evaluation of the input, and each restored store equals its changelog"
	}
	return intact
}

func howOften(w scenario.Workload) string {
	return map[scenario.Promise]string{scenario.AtLeastOnce: "at least once", scenario.AtMostOnce: "at most once", scenario.Once: "exactly once"}[w.Promise]
}

// checksOf lists what the checkers hold a workload to, and the parts of Kafka that it leaves alone.
func checksOf(w scenario.Workload) (checked, untouched []string) {
	checked = []string{
		"Each acknowledged record is in the log once, unchanged, and in the order of its producer.",
		"Each partition behaves as one linearizable log, in which consumers neither skip nor go back.",
		"Replicas agree below the high watermark, and each epoch has one leader.",
		"Writes, reads and replication resume once the faults have ended.",
	}
	for _, feature := range []struct {
		used        bool
		name, check string
	}{
		{w.Program.UsesGroups(), "consumer groups", "A partition has one owner in each generation of a group, and committed offsets last."},
		{w.Program.UsesTransactions(), "transactions", "Transactions are atomic, aborted records stay hidden, and fenced producers cannot commit."},
		{w.Program == scenario.Compaction, "compaction", "Compaction keeps the latest value of each key, and brings no deleted key back."},
		{w.Program == scenario.Retention, "retention", "Only records that retention or a request allows are deleted."},
	} {
		if feature.used {
			checked = append(checked, feature.check)
		} else {
			untouched = append(untouched, feature.name)
		}
	}
	switch w.Program {
	case scenario.Group:
		checked = append(checked, "Each record is processed "+howOften(w)+".")
	case scenario.ExactlyOnce:
		checked = append(checked, "Each input has exactly one committed output.")
	case scenario.ConnectSource, scenario.ConnectSink, scenario.Mirror, scenario.Failover:
		checked = append(checked, copyChecks(w)...)
	case scenario.Bank:
		checked = append(checked, "The committed transfers keep the total.")
	case scenario.SchemaRegistry:
		checked = append(checked, "A schema id never changes its meaning, registered versions last and are compatible, and each record decodes into what was written.")
	}
	if w.Program.UsesStreams() {
		checked = append(checked, promiseOf(w)+".")
	}
	return checked, untouched
}

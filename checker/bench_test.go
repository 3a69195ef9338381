package checker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const benchRecords, benchPartitions = 60_000, 6

// benchHistory has two consumers that poll each record as it comes, and a final read.
func benchHistory() *history.History {
	s := newTranscript()
	for i := range int32(benchPartitions) {
		s.Partition(event.Partition{Topic: orders.Topic, Index: i})
	}
	read := func(i int) history.Read {
		record := history.RecordID(i + 1)
		return history.Read{
			Partition: history.PartitionID(i % benchPartitions), Offset: int64(i / benchPartitions),
			Record: record, Checksum: checksum(record),
		}
	}
	for i := range benchRecords {
		r := read(i)
		s.SendOK(s.Send(history.Process(i%2), r.Partition, r.Checksum, history.AcksAll), r.Partition, r.Offset)
		s.Poll(carol, s.Now(), []history.Read{r})
		s.Poll(dave, s.Now(), []history.Read{r})
	}
	reads := make([]history.Read, 0, benchRecords/benchPartitions)
	for partition := range benchPartitions {
		final := s.FinalRead(finalReader, history.PartitionID(partition), s.now+time.Minute)
		s.EndOffset(finalReader, s.Now(), history.PartitionID(partition), int64(cap(reads)), 0)
		reads = reads[:0]
		for i := partition; i < benchRecords; i += benchPartitions {
			reads = append(reads, read(i))
		}
		s.Poll(finalReader, s.Now(), reads)
		s.FinalReadOK(final, int64(len(reads)))
	}
	return s.Finish()
}

func reportPerRecord(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchRecords), "ns/record")
}

func BenchmarkRecorder(b *testing.B) {
	for b.Loop() {
		benchHistory()
	}
	reportPerRecord(b)
}

func BenchmarkCheck(b *testing.B) {
	h := benchHistory()
	for b.Loop() {
		require.True(b, checker.Check(h).Valid())
	}
	reportPerRecord(b)
}

func BenchmarkReplication(b *testing.B) {
	var entries []event.Entry
	c := newCluster(func(entry event.Entry) { entries = append(entries, entry) })
	for range benchRecords {
		c.replicate(1, 2, 3)
	}
	for b.Loop() {
		r := checker.NewReplication()
		for _, entry := range entries {
			r.Observe(entry)
		}
		require.Empty(b, r.Anomalies())
	}
	reportPerRecord(b)
}

package jsonl_test

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

var sampleFaults = []history.Fault{
	{Kind: "crash", Target: "node-1", Start: 3 * time.Millisecond, End: 9 * time.Millisecond},
	{Kind: "partition", Target: "<node-2>\n", Start: 20 * time.Millisecond, End: history.Never},
}

// sample uses every function and every field. It shows a lost write and a corrupted record.
func sample() *history.History {
	var now time.Duration
	r := history.NewRecorder(func() time.Duration { now += time.Millisecond; return now })
	orders, table := r.Partition(event.Partition{Topic: "orders", Index: 1}), r.Partition(event.Partition{Topic: "table"})
	r.SetPolicy("table", history.Policy{Compacted: true, RetentionMillis: 5, RetentionBytes: history.Unlimited})
	producer, member, auditor, scanner := r.Process("producer"), r.Process("member \"é\""), r.Process("auditor"), r.Process("scanner")
	r.Group("idle", 0)
	group := r.Group("billing", history.ExactlyOnce, "orders")
	r.Member(member, group, "static-1")
	r.SetIsolation(member, history.ReadCommitted)

	first := r.Send(producer, history.NoPartition, 1<<63+1, history.AcksAll)
	lost := r.Send(producer, orders, 2, history.AcksLeader)
	r.SendOK(first, orders, 0)
	r.SendOK(lost, orders, 1)
	failed := r.Send(producer, orders, 3, history.AcksNone)
	r.SendFail(failed, history.NoPartition, "too large")
	r.SendInfo(r.Resend(producer, orders, failed, history.AcksAll), orders, "timed out")
	read := history.Read{Partition: orders, Offset: 0, Record: first, Checksum: 1<<63 + 1}

	r.Assigned(member, 4, orders)
	r.Assigned(member, 5)
	r.Init(producer, r.Now(), "billing-1")
	transaction := r.Begin(producer, member)
	r.Poll(member, r.Now(), []history.Read{read})
	output := r.Send(producer, table, 5, history.AcksAll)
	r.SetKey(output, []byte("k"), true)
	r.SetTimestamp(output, 77)
	r.SetInput(output, group, first)
	r.SendOK(output, table, 3)
	commit := r.CommitOffsets(producer, group, history.Offset{Partition: orders, Offset: 1})
	r.CommitRetried(commit)
	r.CommitEnded(commit, history.OK, "")
	r.Committing(transaction)
	r.TransactionEnded(transaction, history.OK, "")
	r.Begin(producer)
	r.SetAmount(r.Send(producer, orders, 6, history.AcksAll), -40)
	r.Processed(member, history.Read{Partition: table, Offset: 3, Record: output})
	r.DeposedEnded(r.Deposed(group, 2))
	r.FetchOffsets(member, r.Now(), group, 3, history.Offset{Partition: orders, Offset: 1})
	r.Revoked(member, orders)
	r.Lost(member, table)
	r.OffsetsExpired(group, table)
	r.DeleteRecords(auditor, table, 2)
	r.Trimmed(1, event.LogTrimmed{
		Partition: event.Partition{Topic: "table"}, StartOffset: 2, Reason: event.TrimmedOnRequest, WallMillis: 99, BytesBefore: 8, BytesAfter: 4,
	})

	r.Assign(scanner, orders, table)
	r.Seek(scanner, orders, history.End)
	r.ResetOutOfRange(scanner, orders, history.Beginning)
	r.ResetTruncated(scanner, orders, 0)
	r.Position(scanner, orders, 0)
	r.PollCorrupt(scanner, r.Now(), orders, 0)
	scan := r.Scan(scanner, table)
	r.Poll(scanner, r.Now(), []history.Read{{Partition: table, Offset: 3, Record: output, Checksum: 666}})
	r.ScanOK(scan, 5, 1)
	r.Crash(scanner)

	r.Heal(time.Hour)
	r.ExpectWrite(orders, time.Hour)
	r.ExpectCatchUp(member, orders, 1, time.Hour)
	r.ExpectCommitted(group, orders, 1, time.Hour)
	r.ExpectOwners(group, time.Hour, orders)
	r.ExpectStableOffset(table, 5, time.Hour)
	r.StableOffset(auditor, r.Now(), table, 5, 1)
	final := r.FinalRead(auditor, orders, time.Hour)
	r.Poll(auditor, r.Now(), []history.Read{read})
	r.EndOffset(auditor, r.Now(), orders, 1, 2)
	r.FinalReadOK(final, 1)
	return r.Finish()
}

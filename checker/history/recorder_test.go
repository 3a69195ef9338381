package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

func newRecorder() (*history.Recorder, history.Process, history.PartitionID) {
	r := history.NewRecorder(func() time.Duration { return time.Second })
	return r, r.Process("alice"), r.Partition(event.Partition{Topic: "orders"})
}

func TestSendsCompleteInAnyOrder(t *testing.T) {
	r, alice, partition := newRecorder()
	assert.Equal(t, partition, r.Partition(event.Partition{Topic: "orders"}))
	assert.Equal(t, history.RecordID(1), r.NextRecord())
	for range 3 {
		r.Send(alice, history.NoPartition, 7, history.AcksAll)
	}
	r.SendOK(2, partition, 40)
	r.SendFail(1, history.NoPartition, "too large")
	h := r.Finish()

	assert.Equal(t, &history.Send{Offset: 40, Checksum: 7, Op: 1, Partition: partition, Acks: history.AcksAll}, h.Send(2))
	assert.Nil(t, h.Send(history.NoRecord))
	assert.Nil(t, h.Send(4))
	failed, ok, open := h.Ops[0], h.Ops[1], h.Ops[2]
	assert.Equal(t, "fail ok info", failed.Outcome.String()+" "+ok.Outcome.String()+" "+open.Outcome.String())
	assert.Equal(t, "too large", h.Errors[failed.Error])
	assert.Less(t, ok.Completed.Order, failed.Completed.Order)
	assert.Equal(t, history.Instant{Time: history.Never, Order: history.Never}, open.Completed)
}

func TestAPollIsCopiedUnlessItIsEmpty(t *testing.T) {
	r, alice, _ := newRecorder()
	reads := []history.Read{{Offset: 3}}
	r.Poll(alice, r.Now(), nil)
	r.Poll(alice, r.Now(), reads)
	reads[0].Offset = 4
	h := r.Finish()
	assert.Len(t, h.Ops, 1)
	assert.Equal(t, []history.Read{{Offset: 3}}, h.ReadsOf(&h.Ops[0]))
}

func TestTheDigestCoversContentButNotEmptyPolls(t *testing.T) {
	digest := func(offset int64, emptyPolls int) uint64 {
		r, alice, partition := newRecorder()
		for range emptyPolls {
			r.Poll(alice, r.Now(), nil)
		}
		r.SendOK(r.Send(alice, partition, 7, history.AcksAll), partition, offset)
		return r.Digest()
	}
	assert.Equal(t, digest(1, 0), digest(1, 2))
	assert.NotEqual(t, digest(1, 0), digest(2, 0))
}

func TestRecordingAllocatesOnlyToGrow(t *testing.T) {
	r, alice, partition := newRecorder()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		record := r.Send(alice, partition, 7, history.AcksAll)
		r.SendOK(record, partition, 0)
		r.Poll(alice, r.Now(), []history.Read{{Record: record}})
		r.EndOffset(alice, r.Now(), partition, 1, 0)
	}))
}

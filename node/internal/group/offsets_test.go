package group

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/internal/log"
)

// attempt is a commit in the model, which is a list of them.
type attempt struct {
	offset   int64
	producer int64 // zero once it counts
}

func (r *rig) commitInTransaction(producer int64, offset int64) {
	request := &kmsg.TxnOffsetCommitRequest{
		Group: groupID, Generation: -1, ProducerID: producer,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "a", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}
	verified := func(caller Caller, request *kmsg.TxnOffsetCommitRequest) {
		r.TxnOffsetCommit(caller, request, func(_ int32, done func(log.Guard, *kerr.Error)) { done(log.NoGuard, nil) })
	}
	send(r, verified, request, func(response *kmsg.TxnOffsetCommitResponse) {
		require.Zero(r.t, response.Topics[0].Partitions[0].ErrorCode)
	})
}

// fetch leaves the answer nil until it comes.
func (r *rig) fetch(stable bool) (answer **kmsg.OffsetFetchResponseTopicPartition) {
	answer = new(*kmsg.OffsetFetchResponseTopicPartition)
	request := &kmsg.OffsetFetchRequest{Version: 1, Group: groupID, RequireStable: stable, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "a", Partitions: []int32{0}}}}
	send(r, r.OffsetFetch, request, func(response *kmsg.OffsetFetchResponse) { *answer = &response.Topics[0].Partitions[0] })
	return answer
}

func TestTheOffsetIsTheLatestCommitThatCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, model := newRig(t), []attempt{{offset: noOffset}}
		offsets, producers := rapid.Int64Range(0, 99), rapid.Int64Range(1, 2)
		t.Repeat(map[string]func(*rapid.T){
			"commit": func(t *rapid.T) {
				model = append(model, attempt{offset: offsets.Draw(t, "offset")})
				r.commit("", -1, "a", 0, model[len(model)-1].offset, func(code int16) { require.Zero(t, code) })
			},
			"commit in a transaction": func(t *rapid.T) {
				a := attempt{offsets.Draw(t, "offset"), producers.Draw(t, "producer")}
				model = append(model, a)
				r.commitInTransaction(a.producer, a.offset)
			},
			"end a transaction": func(t *rapid.T) {
				marker := record.Marker{ProducerID: producers.Draw(t, "producer"), Commit: rapid.Bool().Draw(t, "commit")}
				r.CompleteTransaction(0, marker, 2, func(err *kerr.Error) { require.Nil(t, err) })
				r.replicate()
				for i, a := range model {
					if marker.Commit && a.producer == marker.ProducerID {
						model[i].producer = 0
					}
				}
				model = slices.DeleteFunc(model, func(a attempt) bool { return a.producer == marker.ProducerID })
			},
			"delete the group": func(*rapid.T) {
				send(r, r.DeleteGroups, &kmsg.DeleteGroupsRequest{Groups: []string{groupID}}, func(*kmsg.DeleteGroupsResponse) {})
				model = model[:1]
			},
			"fail over": func(*rapid.T) { r.failOver(len(r.replica.batches)) },
			"": func(t *rapid.T) {
				counting := slices.DeleteFunc(slices.Clone(model), func(a attempt) bool { return a.producer != 0 })
				latest := counting[len(counting)-1].offset
				require.Equal(t, latest, (*r.fetch(false)).Offset)
				require.Equal(t, len(counting) < len(model), (*r.fetch(true)).ErrorCode == kerr.UnstableOffsetCommit.Code)
				require.Equal(t, latest, (*newRig(t, compacted(r.replica.batches)...).fetch(false)).Offset)
			},
		})
	})
}

func TestNobodyLearnsOfAnOffsetBeforeItIsReplicated(t *testing.T) {
	r := newRig(t)
	r.replica.lagging = true
	var codes []int16
	r.commit("", -1, "a", 0, 7, func(code int16) { codes = append(codes, code) })
	answer := r.fetch(false)
	require.Empty(t, codes)
	require.Nil(t, *answer)

	r.failOver(0)
	require.Equal(t, []int16{kerr.NotCoordinator.Code}, codes)
	require.Equal(t, kerr.NotCoordinator.Code, (*answer).ErrorCode)
	require.EqualValues(t, noOffset, (*r.fetch(false)).Offset)
}

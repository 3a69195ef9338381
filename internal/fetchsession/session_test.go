package fetchsession_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/fetchsession"
)

type fetcher struct {
	fetchsession.Session
	request kmsg.FetchRequest
}

// build wants one partition for each offset.
func (f *fetcher) build(topicID byte, offsets ...int64) {
	for index, offset := range offsets {
		f.Want("orders", [16]byte{topicID}, kmsg.FetchRequestTopicPartition{Partition: int32(index), FetchOffset: offset})
	}
	f.Build(&f.request)
}

func (f *fetcher) round(topicID byte, offsets ...int64) string {
	f.build(topicID, offsets...)
	text := fmt.Sprintf("session %d/%d", f.request.SessionID, f.request.SessionEpoch)
	for _, topic := range f.request.Topics {
		for _, p := range topic.Partitions {
			text += fmt.Sprintf(" %d@%d", p.Partition, p.FetchOffset)
		}
	}
	for _, topic := range f.request.ForgottenTopics {
		text += fmt.Sprintf(" forget %v", topic.Partitions)
	}
	return text
}

func TestRequestsNameOnlyChanges(t *testing.T) {
	var f fetcher
	granted := &kmsg.FetchResponse{SessionID: 7, Topics: []kmsg.FetchResponseTopic{{TopicID: [16]byte{1}}}}
	assert.Equal(t, "session 0/0 0@0 1@0", f.round(1, 0, 0))
	assert.True(t, f.Received(granted))
	assert.Equal(t, "orders", granted.Topics[0].Topic)
	assert.Equal(t, "session 7/1 1@5", f.round(1, 0, 5))
	f.Received(granted)
	assert.Equal(t, "session 7/2 forget [1]", f.round(1, 0))
	f.Received(granted)
	assert.Equal(t, "session 7/3 0@0 forget [0]", f.round(2, 0), "the topic was created anew")

	f.Failed()
	assert.Equal(t, "session 7/0 0@0", f.round(2, 0))
	assert.False(t, f.Received(&kmsg.FetchResponse{SessionID: 8, Topics: []kmsg.FetchResponseTopic{{TopicID: [16]byte{9}}}}))
	assert.Equal(t, "session 7/0 0@0", f.round(2, 0))
	assert.False(t, f.Received(&kmsg.FetchResponse{ErrorCode: kerr.FetchSessionIDNotFound.Code}))
	assert.Equal(t, "session 0/0 0@0", f.round(2, 0))
	assert.True(t, f.Received(&kmsg.FetchResponse{}), "a broker may refuse a session")
	assert.Equal(t, "session 0/0 0@0", f.round(2, 0))

	f.Received(granted)
	assert.True(t, f.BuildClose(&f.request))
	assert.Equal(t, []int32{7, -1}, []int32{f.request.SessionID, f.request.SessionEpoch})
	assert.False(t, f.BuildClose(&f.request))
}

func TestSteadyRoundsAllocateNothing(t *testing.T) {
	var f fetcher
	var offset int64
	response := &kmsg.FetchResponse{SessionID: 7}
	round := func() {
		offset++
		f.build(1, 0, offset, 0)
		f.Received(response)
	}
	round()
	assert.Zero(t, testing.AllocsPerRun(10, round))
}

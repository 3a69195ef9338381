package kraft

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

const (
	fetchWaitMax  = 500 * time.Millisecond
	fetchBytesMax = 8 << 20
)

// follower keeps the image up to date, and in doing so finds the active controller.
type follower struct {
	link  *link
	peers []*wire.Peer // by voter
	voter int          // the one that it asks
	found bool         // that one's last answer came from the active controller

	paused  bool // the image must stand still
	stopped bool // for a pause: nothing is in flight, and the timer is not set
	timer   *sim.Timer
	request *kmsg.FetchRequest // reused
	fetched func(kmsg.Response, error)
}

func newFollower(l *link) *follower {
	f := &follower{link: l, peers: l.peers(), voter: l.process.Rand("follower").Int(len(l.options.Voters))}
	f.request = kmsg.NewPtrFetchRequest()
	f.request.ReplicaState.ID = l.options.BrokerID
	f.request.MaxWaitMillis, f.request.MaxBytes = int32(fetchWaitMax.Milliseconds()), fetchBytesMax
	f.request.Topics = []kmsg.FetchRequestTopic{{
		TopicID: metadata.LogTopicID(), Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()},
	}}
	f.fetched = f.handleFetch
	f.timer = l.process.After(0, f.fetch)
	return f
}

func (f *follower) resume() {
	f.paused = false
	if f.stopped {
		f.fetch()
	}
}

func (f *follower) fetch() {
	if f.stopped = f.paused; f.stopped {
		return
	}
	f.request.Topics[0].Partitions[0].FetchOffset = f.link.image.NextOffset
	f.peers[f.voter].Send(f.request, fetchWaitMax+f.link.options.Config.QuorumRequestTimeout, f.fetched)
}

func (f *follower) handleFetch(untyped kmsg.Response, err error) {
	response, _ := untyped.(*kmsg.FetchResponse)
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		f.lookElsewhere(quorum.NoLeader)
		return
	}
	result := &response.Topics[0].Partitions[0]
	if result.ErrorCode != 0 {
		f.lookElsewhere(result.CurrentLeader.LeaderID)
		return
	}
	f.found = true
	switch {
	case result.SnapshotID.EndOffset >= 0:
		rare.SnapshotFetched.Reached(f.link.process)
		f.fetchSnapshot(result.SnapshotID.EndOffset, nil)
	case len(result.RecordBatches) > 0:
		f.advance(f.link.image.Follow, result.RecordBatches)
	default:
		f.fetch()
	}
}

// fetchSnapshot asks for what follows the bytes so far.
func (f *follower) fetchSnapshot(endOffset int64, received []byte) {
	wanted := kmsg.NewFetchSnapshotRequestTopicPartition()
	wanted.SnapshotID.EndOffset, wanted.Position = endOffset, int64(len(received))
	request := &kmsg.FetchSnapshotRequest{
		ReplicaID: f.link.options.BrokerID, MaxBytes: fetchBytesMax,
		Topics: []kmsg.FetchSnapshotRequestTopic{{Topic: metadata.LogTopic, Partitions: []kmsg.FetchSnapshotRequestTopicPartition{wanted}}},
	}
	wire.Send(f.peers[f.voter], request, f.link.options.Config.QuorumRequestTimeout, func(response *kmsg.FetchSnapshotResponse, err error) {
		if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			f.lookElsewhere(quorum.NoLeader)
			return
		}
		result := &response.Topics[0].Partitions[0]
		switch received = append(received, result.Bytes...); {
		case result.ErrorCode != 0:
			f.fetch() // which learns of a newer snapshot or leader
		case int64(len(received)) < result.Size:
			f.fetchSnapshot(endOffset, received)
		default:
			f.advance(f.link.image.Load, received)
		}
	})
}

// advance changes the image. In a pause it drops the data, to fetch it again later.
func (f *follower) advance(apply func([]byte) (*metadata.Delta, error), data []byte) {
	if !f.paused {
		delta, err := apply(data)
		if err != nil {
			f.link.lifecycle.halt(err.Error())
			return
		}
		f.link.lifecycle.imageChanged(delta)
	}
	f.fetch()
}

// lookElsewhere turns to the voter that was named as the leader, or else to the next.
func (f *follower) lookElsewhere(hint int32) {
	voters := f.link.options.Voters
	next := slices.IndexFunc(voters, func(v quorum.Voter) bool { return v.ID == hint })
	if next < 0 {
		next = (f.voter + 1) % len(voters)
	}
	f.voter, f.found = next, false
	f.timer.Reset(max(f.link.options.Config.QuorumRetryBackoff, time.Millisecond))
}

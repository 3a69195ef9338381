package replica

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/fetchsession"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/sim"
)

// fetcher copies every partition that one other broker leads. Like Kafka's
// fetcher thread it does one thing at a time: fetch, append, sync, fetch again.
type fetcher struct {
	manager    *Manager
	leaderID   int32
	peer       *wire.Peer
	session    fetchsession.Session
	request    kmsg.FetchRequest
	partitions []*following
	touched    []*following // whose logs may have changed since the last round
	steady     bool         // the last round asked for every partition, and the next will too
	wake       *sim.Timer
	busy       bool // waits for the leader or the disk
	onResponse func(kmsg.Response, error)
}

// following is a replica's place in a fetcher, for one leader epoch.
type following struct {
	partition  *Partition
	fetcher    *fetcher
	retryAt    time.Duration
	asked      bool // the fetch under way includes it
	slot       int  // in the session, if asked
	touched    bool
	outOfRange bool
	trusting   bool // its fetches no longer say which epoch its log ends in; only a defect sets this
}

func (m *Manager) fetcherFor(leaderID int32) *fetcher {
	for _, f := range m.fetchers {
		if f.leaderID == leaderID {
			return f
		}
	}
	leader := m.image.Broker(leaderID)
	sim.Assert(leader != nil, "a leader is a registered broker")
	f := &fetcher{manager: m, leaderID: leaderID, peer: m.host.Dialer.Peer(leader.Address, nil), request: kmsg.NewFetchRequest()}
	f.wake = m.host.Process.NewTimer(f.fetch)
	f.onResponse, f.peer.LendsRecords = f.received, true
	m.fetchers = append(m.fetchers, f)
	return f
}

func (f *fetcher) add(p *Partition) *following {
	entry := &following{partition: p, fetcher: f}
	f.partitions = append(f.partitions, entry)
	f.steady = false
	f.wake.Reset(0)
	return entry
}

// remove shuts the fetcher down with its last partition.
func (f *fetcher) remove(entry *following) {
	f.partitions = slices.DeleteFunc(f.partitions, func(other *following) bool { return other == entry })
	f.steady = false
	if len(f.partitions) == 0 {
		f.manager.fetchers = slices.DeleteFunc(f.manager.fetchers, func(other *fetcher) bool { return other == f })
		f.peer.Close()
	}
}

func (f *fetcher) resume() {
	f.busy = false
	f.fetch()
}

// fetch starts the next round, unless one is under way or nothing is due.
func (f *fetcher) fetch() {
	if f.busy || f.attendFirst() || !f.build() {
		return
	}
	host, request := &f.manager.host, &f.request
	request.ReplicaState.ID, request.ReplicaState.Epoch = host.ID, host.Controller.BrokerEpoch()
	request.MaxWaitMillis = int32(host.Config.ReplicaFetchWaitMax.Milliseconds())
	request.MinBytes, request.MaxBytes = host.Config.ReplicaFetchBytesMin, host.Config.ReplicaFetchResponseBytesMax
	f.busy = true
	f.peer.Send(request, host.Config.ReplicaSocketTimeout, f.onResponse)
}

// build puts the partitions into the request, and reports whether any is due. While the
// fetcher is steady, idle partitions cost nothing.
func (f *fetcher) build() bool {
	amending := f.steady && f.session.BuildNext(&f.request)
	for _, entry := range f.touched {
		if entry.touched = false; amending {
			f.session.Amend(&f.request, entry.slot, entry.partition.nextFetch())
		}
	}
	f.touched = f.touched[:0]
	return amending || f.buildAfresh()
}

func (f *fetcher) buildAfresh() bool {
	for _, entry := range f.partitions {
		entry.asked, entry.slot = entry.retryAt <= f.manager.host.Process.Now(), f.session.Wanted()
		if p := entry.partition; entry.asked {
			f.session.Want(p.name.Topic, p.topic.ID, p.nextFetch())
		} else {
			f.wake.FireBy(entry.retryAt)
		}
	}
	if f.session.Wanted() == 0 {
		return false
	}
	f.steady = f.session.Wanted() == len(f.partitions)
	f.session.Build(&f.request)
	return true
}

// attendFirst reports whether some partition needs something before the next
// fetch, and sees to it. A fetch vouches for the follower's log, so it must not
// go out before a sync that flush.messages demands.
func (f *fetcher) attendFirst() bool {
	candidates := f.partitions
	if f.steady {
		candidates = f.touched
	}
	for _, entry := range candidates {
		switch {
		case entry.partition.log.Busy():
			f.busy = true
			entry.partition.log.WhenSettled(f.resume)
			return true
		case entry.outOfRange:
			f.busy = true
			entry.findRange(f.resume)
			return true
		}
	}
	return false
}

func (f *fetcher) received(answer kmsg.Response, err error) {
	response, _ := answer.(*kmsg.FetchResponse)
	switch files := f.manager.host.Files; {
	case err != nil:
		f.session.Failed()
		for _, entry := range f.partitions {
			if entry.asked {
				entry.backOff()
			}
		}
		f.resume()
	case !f.session.Received(response):
		f.resume()
	case files.Ready():
		f.store(response)
	default:
		kept := *response
		kept.Topics = slices.Clone(response.Topics)
		for i := range kept.Topics {
			kept.Topics[i].Partitions = slices.Clone(kept.Topics[i].Partitions)
			for j := range kept.Topics[i].Partitions {
				records := &kept.Topics[i].Partitions[j].RecordBatches
				*records = slices.Clone(*records)
			}
		}
		files.WhenReady(func() { f.store(&kept) })
	}
}

func (f *fetcher) store(response *kmsg.FetchResponse) {
	m := f.manager
	for i := range response.Topics {
		answers := &response.Topics[i]
		topic := m.image.TopicByID(answers.TopicID)
		for j := range answers.Partitions {
			answer := &answers.Partitions[j]
			// The answer is void if the replica has changed its role or epoch since.
			if p, _ := m.Find(topic, answer.Partition); p != nil && p.following != nil && p.following.fetcher == f && p.following.asked {
				p.following.accept(answer)
			}
		}
	}
	f.resume()
}

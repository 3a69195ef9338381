package broker

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/sim"
)

const (
	noSession           = 0
	sessionEpochInitial = 0  // a full fetch that asks for a session
	sessionEpochFinal   = -1 // a full fetch that wants none

	// sessionGrace is how long a session must go unused before another may evict it.
	sessionGrace = 2 * time.Minute
)

// fetchSessions remembers what each fetcher wants, so that its requests and
// their responses name only what has changed (KIP-227).
type fetchSessions struct {
	all  []*fetchSession // oldest first
	byID map[int32]*fetchSession

	response kmsg.FetchResponse // used again for each answer
}

// fetchSession is a fetcher's partitions. A fetch without a session gets one
// that has no id and lasts for that request.
type fetchSession struct {
	broker     *Broker
	id         int32
	nextEpoch  int32
	byID       bool           // topics are named by id
	reader     replica.Reader // of the latest request
	usedAt     time.Duration
	partitions []*fetchPartition
	active     []*fetchPartition // those that a request must look at; the others are at rest
	byKey      map[fetchKey]*fetchPartition

	pending  pendingFetch
	deadline time.Duration
	timer    *sim.Timer // never later than deadline
}

// fetchKey has the topic's name or its id, not both.
type fetchKey struct {
	topic   string
	topicID metadata.TopicID
	index   int32
}

type fetchPartition struct {
	session  *fetchSession
	key      fetchKey
	name     string // that the topic had when it was last found
	position replica.Position
	bytesMax int
	active   bool               // listed in the session's active
	denied   bool               // to the fetcher, by the ACLs
	replica  *replica.Partition // watched while set
	outlook  replica.Outlook    // kept current while the session has a request

	sentWatermark, sentStable, sentStart int64
}

// sessionFor finds or opens the request's session and applies the request's changes.
func (b *Broker) sessionFor(request *kmsg.FetchRequest, reader replica.Reader) (*fetchSession, *kerr.Error) {
	s, byID := b.sessions.byID[request.SessionID], request.Version >= fetchVersionByID
	if s != nil && rare.LostSession.Taken(b.process) {
		b.sessions.evict(s)
		s = nil
	}
	switch {
	case request.SessionEpoch == sessionEpochInitial || request.SessionEpoch == sessionEpochFinal:
		if s != nil {
			b.sessions.evict(s)
		}
		s = &fetchSession{broker: b, byID: byID, reader: reader, byKey: map[fetchKey]*fetchPartition{}}
		s.timer = b.process.NewTimer(s.checkDeadline)
		if request.SessionEpoch == sessionEpochInitial && len(request.Topics) > 0 {
			b.sessions.admit(s)
		}
	case s == nil:
		return nil, kerr.FetchSessionIDNotFound
	case s.nextEpoch != request.SessionEpoch:
		return nil, kerr.InvalidFetchSessionEpoch
	case s.byID != byID:
		return nil, kerr.FetchSessionTopicIDError
	default:
		s.answer()
	}
	s.nextEpoch = s.nextEpoch%math.MaxInt32 + 1
	if reader != s.reader {
		for _, p := range s.partitions {
			p.activate()
		}
	}
	s.update(request)
	s.reader, s.usedAt = reader, b.process.Now()
	if len(s.partitions) == 0 && s.id != noSession {
		b.sessions.evict(s)
	}
	return s, nil
}

// admit gives the session an id if there is a slot, or one can be taken from a
// session that is idle, or from a consumer for a follower.
func (c *fetchSessions) admit(s *fetchSession) {
	b := s.broker
	if len(c.all) >= int(b.options.Config.FetchSessionSlots) {
		victim := slices.IndexFunc(c.all, func(other *fetchSession) bool {
			return b.process.Now()-other.usedAt > sessionGrace || s.reader.IsFollower() && !other.reader.IsFollower()
		})
		if victim < 0 {
			return
		}
		c.evict(c.all[victim])
	}
	for s.id == noSession || c.byID[s.id] != nil {
		s.id = int32(b.random.Int(math.MaxInt32))
	}
	if c.byID == nil {
		c.byID = map[int32]*fetchSession{}
	}
	c.all, c.byID[s.id] = append(c.all, s), s
}

func (c *fetchSessions) evict(s *fetchSession) {
	c.all = slices.DeleteFunc(c.all, func(other *fetchSession) bool { return other == s })
	delete(c.byID, s.id)
	s.id = noSession
	s.answer()
	s.close()
}

func (s *fetchSession) update(request *kmsg.FetchRequest) {
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			wanted := &topic.Partitions[j]
			key := fetchKey{topic.Topic, topic.TopicID, wanted.Partition}
			p := s.byKey[key]
			if p == nil {
				p = &fetchPartition{session: s, key: key, sentWatermark: -1}
				s.partitions, s.byKey[key] = append(s.partitions, p), p
			}
			p.activate()
			p.position = replica.Position{
				Offset: wanted.FetchOffset, LastEpoch: wanted.LastFetchedEpoch, LeaderEpoch: wanted.CurrentLeaderEpoch, StartOffset: wanted.LogStartOffset,
			}
			p.bytesMax = int(wanted.PartitionMaxBytes)
		}
	}
	for _, topic := range request.ForgottenTopics {
		for _, index := range topic.Partitions {
			if p := s.byKey[fetchKey{topic.Topic, topic.TopicID, index}]; p != nil {
				p.unwatch()
				delete(s.byKey, p.key)
				forgotten := func(other *fetchPartition) bool { return other == p }
				s.partitions, s.active = slices.DeleteFunc(s.partitions, forgotten), slices.DeleteFunc(s.active, forgotten)
			}
		}
	}
}

func (s *fetchSession) waitUntil(deadline time.Duration) {
	s.deadline = deadline
	s.timer.FireBy(deadline)
}

func (s *fetchSession) checkDeadline() {
	if s.deadline > s.broker.process.Now() {
		s.timer.ResetAt(s.deadline)
		return
	}
	s.answer()
}

func (s *fetchSession) close() {
	s.timer.Stop()
	for _, p := range s.partitions {
		p.unwatch()
	}
}

func (p *fetchPartition) topic() *metadata.Topic {
	return p.session.broker.findTopic(p.key.topic, p.key.topicID, p.session.byID)
}

// locate finds and watches the local replica, or says why there is none.
func (p *fetchPartition) locate() (err *kerr.Error) {
	if p.replica != nil && !p.replica.Retired() {
		return nil
	}
	if p.denied {
		return kerr.TopicAuthorizationFailed
	}
	p.unwatch()
	b, topic := p.session.broker, p.topic()
	switch {
	case topic != nil:
		p.name = topic.Name
	case b.image.Topic(p.name) != nil:
		return kerr.InconsistentTopicID
	}
	if p.replica, err = b.findReplica(topic, p.key.index, p.session.byID && p.name == ""); err == nil {
		p.replica.Watch(p)
	}
	return err
}

func (p *fetchPartition) unwatch() {
	if p.replica != nil {
		p.activate()
		p.replica.Unwatch(p)
		p.replica = nil
	}
}

// rest reports whether requests may skip a partition that has just been answered, until it changes.
func (p *fetchPartition) rest() bool {
	p.active = p.outlook != replica.Outlook{} || !p.replica.AtRest(p.session.reader, p.position.Offset)
	return !p.active
}

// activate ends a partition's rest.
func (p *fetchPartition) activate() {
	if p.active {
		return
	}
	s := p.session
	p.active, s.active = true, append(s.active, p)
	if p.replica != nil {
		p.replica.Rested(s.reader, p.position.Offset, s.usedAt)
	}
}

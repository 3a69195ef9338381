// Package fetchsession is the fetcher's half of incremental fetch sessions
// (KIP-227). The broker remembers what a fetcher asked for, so that each
// request need only name what has changed.
//
// A round is: Want for every partition, Build, send, then Received or Failed. While
// the partitions stay the same, BuildNext and Amend can stand for Want and Build, at a
// cost that grows only with what has changed.
package fetchsession

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	noSession    = 0
	epochInitial = 0  // asks for a new session, in place of any that the request names
	epochFinal   = -1 // closes the session

	// keptMax is the largest session that keeps room for a second round. Larger ones go on with Amend.
	keptMax = 32
)

// Session is one fetcher's session with one broker. The zero value is ready.
// Rounds must not overlap. They are quickest if each names its partitions in the same order.
type Session struct {
	id, epoch int32
	wanted    []entry // so far in the coming round
	known     []entry // in the latest round, and so what the broker remembers
	cursor    int     // where in known the next search starts
	named     []int   // a place in known for each topic that a response has needed the name of
}

type entry struct {
	topic   string
	topicID [16]byte
	fetch   kmsg.FetchRequestTopicPartition
	kept    bool // in known: the coming round wants it too
}

// Want adds a partition to the coming round, at most once. Start fetch from
// kmsg.NewFetchRequestTopicPartition, since not all of its defaults are zero.
func (s *Session) Want(topic string, topicID [16]byte, fetch kmsg.FetchRequestTopicPartition) {
	if s.wanted == nil {
		s.wanted = make([]entry, 0, len(s.known))
	}
	s.wanted = append(s.wanted, entry{topic: topic, topicID: topicID, fetch: fetch})
}

// Wanted counts the partitions of the coming round.
func (s *Session) Wanted() int { return len(s.wanted) }

// Build sets the request's session, topics and forgotten topics, reusing its slices.
func (s *Session) Build(request *kmsg.FetchRequest) {
	start(request, s.id, s.epoch)
	if s.epoch == epochInitial {
		s.known = s.known[:0]
	}
	for i := range s.wanted {
		wanted := &s.wanted[i]
		known := s.find(wanted)
		if known != nil {
			known.kept = true
		}
		if known == nil || !same(&known.fetch, &wanted.fetch) {
			add(request, wanted)
		}
	}
	for i := range s.known {
		if !s.known[i].kept {
			forget(request, &s.known[i])
		}
	}
	s.known, s.wanted = s.wanted, s.known[:0]
	s.named = s.named[:0]
	if len(s.known) > keptMax {
		s.wanted = nil
	}
}

// BuildNext makes request one for the partitions of the latest Build, as they were last
// asked for. It reports false if the broker does not remember them.
func (s *Session) BuildNext(request *kmsg.FetchRequest) bool {
	start(request, s.id, s.epoch)
	return s.Open()
}

// Open reports whether the broker remembers the partitions of the latest Build.
func (s *Session) Open() bool { return s.epoch != epochInitial }

// Amend follows BuildNext, and changes one partition. Its slot is what Wanted was just before its Want.
func (s *Session) Amend(request *kmsg.FetchRequest, slot int, fetch kmsg.FetchRequestTopicPartition) {
	if known := &s.known[slot]; !same(&known.fetch, &fetch) {
		known.fetch = fetch
		add(request, known)
	}
}

// Received digests a response and reports whether its partitions can be used.
// If so, each of its topics has been given its name, which newer versions leave out.
func (s *Session) Received(response *kmsg.FetchResponse) bool {
	switch {
	case response.ErrorCode == kerr.FetchSessionIDNotFound.Code:
		s.id, s.epoch = noSession, epochInitial
		return false
	case response.ErrorCode != 0 || !s.nameTopics(response):
		s.Failed()
		return false
	case response.SessionID == noSession:
		s.id, s.epoch = noSession, epochInitial
	case s.epoch == math.MaxInt32:
		s.epoch = 1
	default:
		s.id, s.epoch = response.SessionID, s.epoch+1
	}
	return true
}

// Failed notes that a request got no response. The next one replaces the session.
func (s *Session) Failed() { s.epoch = epochInitial }

// BuildClose makes request one that ends the session, and reports false if there is none.
func (s *Session) BuildClose(request *kmsg.FetchRequest) bool {
	open := s.id != noSession
	start(request, s.id, epochFinal)
	*s = Session{}
	return open
}

func (s *Session) find(wanted *entry) *entry {
	for range s.known {
		if s.cursor >= len(s.known) {
			s.cursor = 0
		}
		known := &s.known[s.cursor]
		s.cursor++
		if known.fetch.Partition == wanted.fetch.Partition && known.topicID == wanted.topicID && known.topic == wanted.topic {
			return known
		}
	}
	return nil
}

// nameTopics reports false if the response has a topic that was not asked for.
func (s *Session) nameTopics(response *kmsg.FetchResponse) bool {
	for i := range response.Topics {
		topic := &response.Topics[i]
		if topic.Topic == "" {
			topic.Topic = s.nameOf(topic.TopicID)
		}
		if topic.Topic == "" {
			return false
		}
	}
	return true
}

func (s *Session) nameOf(topicID [16]byte) string {
	for _, i := range s.named {
		if s.known[i].topicID == topicID {
			return s.known[i].topic
		}
	}
	for i := range s.known {
		if s.known[i].topicID == topicID {
			s.named = append(s.named, i)
			return s.known[i].topic
		}
	}
	return ""
}

func same(a, b *kmsg.FetchRequestTopicPartition) bool {
	return a.FetchOffset == b.FetchOffset && a.CurrentLeaderEpoch == b.CurrentLeaderEpoch &&
		a.LastFetchedEpoch == b.LastFetchedEpoch && a.LogStartOffset == b.LogStartOffset &&
		a.PartitionMaxBytes == b.PartitionMaxBytes && a.HighWatermark == b.HighWatermark &&
		a.ReplicaDirectoryID == b.ReplicaDirectoryID
}

func start(request *kmsg.FetchRequest, id, epoch int32) {
	request.SessionID, request.SessionEpoch = id, epoch
	request.Topics, request.ForgottenTopics = request.Topics[:0], request.ForgottenTopics[:0]
}

func add(request *kmsg.FetchRequest, e *entry) {
	last := len(request.Topics) - 1
	if last < 0 || request.Topics[last].TopicID != e.topicID || request.Topics[last].Topic != e.topic {
		last++
		request.Topics = slices.Grow(request.Topics, 1)[:last+1]
		topic := &request.Topics[last]
		topic.Topic, topic.TopicID, topic.Partitions = e.topic, e.topicID, topic.Partitions[:0]
	}
	request.Topics[last].Partitions = append(request.Topics[last].Partitions, e.fetch)
}

func forget(request *kmsg.FetchRequest, e *entry) {
	last := len(request.ForgottenTopics) - 1
	if last < 0 || request.ForgottenTopics[last].TopicID != e.topicID || request.ForgottenTopics[last].Topic != e.topic {
		last++
		request.ForgottenTopics = slices.Grow(request.ForgottenTopics, 1)[:last+1]
		topic := &request.ForgottenTopics[last]
		topic.Topic, topic.TopicID, topic.Partitions = e.topic, e.topicID, topic.Partitions[:0]
	}
	request.ForgottenTopics[last].Partitions = append(request.ForgottenTopics[last].Partitions, e.fetch.Partition)
}

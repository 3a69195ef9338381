package checker_test

import (
	"testing"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const billing history.GroupID = 0

// join makes carol and dave the members of billing.
func (s *transcript) join(promise history.Promise) {
	s.Group("billing", promise, orders.Topic)
	s.Member(carol, billing, "")
	s.Member(dave, billing, "")
}

// process polls records from an offset on, and acts on them.
func (s *transcript) process(member history.Process, from int64, records ...history.RecordID) {
	s.Assign(member)
	s.poll(member, from, records...)
	for i, record := range records {
		s.Processed(member, history.Read{Offset: from + int64(i), Record: record})
	}
}

// transform writes an output for record 1, in a transaction of its own.
func (s *transcript) transform(offset int64, outcome history.Outcome) history.Read {
	id, invoices := s.Begin(bob), s.Partition(event.Partition{Topic: "invoices"})
	output := s.Send(bob, invoices, 0, s.acks)
	s.SetInput(output, billing, 1)
	s.SendOK(output, invoices, offset)
	s.end(id, outcome)
	return history.Read{Partition: invoices, Offset: offset, Record: output}
}

func (s *transcript) finalReadOf(topic string, end int64, reads ...history.Read) {
	read := s.FinalRead(finalReader, s.Partition(event.Partition{Topic: topic}), s.now+time.Minute)
	s.Poll(finalReader, s.Now(), reads)
	s.FinalReadOK(read, end)
}

func TestPromises(t *testing.T) {
	sloppy := func(promise history.Promise) func(*transcript) {
		return func(s *transcript) {
			s.join(promise)
			s.write(alice, 0, 1, 2, 3)
			s.process(carol, 0, 1)
			s.process(dave, 0, 1)
			s.process(dave, 3, 4)
			s.finalRead(1, 2, 3, 4)
		}
	}
	checkStories(t, []story{
		{"nothing is promised", sloppy(0), nil},
		{"at least once", sloppy(history.AtLeastOnce), []string{"never-processed@1"}},
		{"at most once", sloppy(history.AtMostOnce), []string{"processed-twice@0"}},
		{"exactly once", sloppy(history.ExactlyOnce), []string{"processed-twice@0", "never-processed@1"}},
		{"another group processes the record too", func(s *transcript) {
			s.join(history.ExactlyOnce)
			s.Member(dave, s.Group("shipping", history.ExactlyOnce, orders.Topic), "")
			s.write(alice, 0)
			s.process(carol, 0, 1)
			s.process(dave, 0, 1)
			s.finalRead(1)
		}, nil},
		{"aborted input is owed nothing", func(s *transcript) {
			s.join(history.ExactlyOnce)
			s.abort(s.begin(alice, 0))
			s.finalRead(gap, gap)
		}, nil},
		{"a stuck group is blamed only for what it passed", func(s *transcript) {
			s.join(history.AtLeastOnce)
			s.write(alice, 0, 1, 2)
			s.process(carol, 1, 2)
			s.commitOffset(carol, 2, history.OK)
			s.ExpectCommitted(billing, onlyPartition, 3, time.Second)
			s.now += time.Second
			s.finalRead(1, 2, 3)
		}, []string{"stuck@3", "never-processed@0"}},
	})
}

func TestARecordCanLandAfterTheGroupHasCaughtUp(t *testing.T) {
	late := func(acknowledged bool, expected, committed int64) func(*transcript) {
		return func(s *transcript) {
			s.join(history.AtLeastOnce)
			s.write(alice, 0)
			if record := s.send(alice); acknowledged {
				s.ack(record, 1)
			}
			s.process(carol, 0, 1)
			s.ExpectCommitted(billing, onlyPartition, expected, time.Hour)
			s.commitOffset(carol, committed, history.OK)
			s.finalRead(1, 2)
		}
	}
	checkStories(t, []story{
		{"the group had no time for it", late(false, 1, 1), nil},
		{"it was acknowledged", late(true, 1, 1), []string{"never-processed@1"}},
		{"the group went past it", late(false, 1, 2), []string{"never-processed@1"}},
		{"it was there in time", late(false, 2, 2), []string{"never-processed@1"}},
	})
}

func TestOutputsCountAsProcessing(t *testing.T) {
	pipeline := func(tell func(s *transcript) []history.Read) func(*transcript) {
		return func(s *transcript) {
			s.join(history.ExactlyOnce)
			s.write(alice, 0)
			s.finalReadOf("invoices", 4, tell(s)...)
			s.finalRead(1)
		}
	}
	checkStories(t, []story{
		{"an abort and a second try", pipeline(func(s *transcript) []history.Read {
			s.transform(0, history.Fail)
			return []history.Read{s.transform(2, history.OK)}
		}), nil},
		{"a second try after an unknown commit that held", pipeline(func(s *transcript) []history.Read {
			return []history.Read{s.transform(0, history.Info), s.transform(2, history.OK)}
		}), []string{"processed-twice@0"}},
		{"no second try after an abort", pipeline(func(s *transcript) []history.Read {
			s.transform(0, history.Fail)
			return nil
		}), []string{"never-processed@0"}},
	})
}

func TestOwners(t *testing.T) {
	checkGroupStories(t, []story{
		{"two members get a partition in one generation", func(s *transcript) {
			s.Assigned(dave, 1, onlyPartition)
		}, []string{"two-owners@-1"}},
		{"a member keeps what another gets, for two generations", func(s *transcript) {
			s.Assigned(dave, 2, onlyPartition)
			s.Assigned(carol, 2)
			s.Assigned(dave, 3)
			s.Assigned(carol, 3)
		}, []string{"two-owners@-1"}},
		{"a member hands it over", func(s *transcript) {
			s.Revoked(carol, onlyPartition)
			s.Assigned(carol, 2)
			s.Assigned(dave, 2, onlyPartition)
		}, nil},
		{"a static member is replaced", func(s *transcript) {
			s.Member(carol, billing, "desk")
			s.Member(dave, billing, "desk")
			s.Assigned(dave, 1, onlyPartition)
		}, nil},
		{"generations start over after an expiry", func(s *transcript) {
			s.OffsetsExpired(billing, onlyPartition)
			s.Assigned(dave, 1, onlyPartition)
		}, nil},
		{"nobody takes over from a dead member", func(s *transcript) {
			s.Crash(carol)
			s.ExpectOwners(billing, time.Second, onlyPartition)
			s.now += time.Second
			s.Assigned(dave, 2, onlyPartition)
		}, []string{"stuck@-1"}},
		{"the group settles in time", func(s *transcript) {
			s.Assigned(dave, 2, onlyPartition)
			s.ExpectOwners(billing, time.Second, onlyPartition)
			s.Lost(carol, onlyPartition)
			s.now += time.Second
		}, nil},
	})
}

// checkGroupStories begins each story with a group in which carol owns the partition in generation 1.
func checkGroupStories(t *testing.T, stories []story) {
	checkStoriesAfter(t, func(s *transcript) {
		s.join(0)
		s.Assigned(carol, 1, onlyPartition)
	}, stories)
}

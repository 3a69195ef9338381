package registry

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
	"github.com/kafsim/kafsim/node/registry/internal/rest"
	"github.com/kafsim/kafsim/node/registry/internal/web"
	"github.com/kafsim/kafsim/sim"
)

// campaign keeps the server in its group. The member that is given the topic's one partition leads.
func (s *Server) campaign() {
	resign := func([]client.Partition) {
		s.elected = false
		s.changed.Notify()
	}
	s.elector.OnRebalance(client.RebalanceListener{
		Assigned: func([]client.Partition) {
			_ = s.elector.Pause() // it fails only once the consumer is closed
			s.elected = len(s.elector.Assignment()) > 0
			s.changed.Notify()
		},
		Revoked: resign, Lost: resign,
	})
	if err := s.elector.Subscribe(s.settings.Topic); err != nil {
		s.fail(err)
	}
	for !s.stopping {
		if _, err := s.elector.Poll(time.Minute); errors.Is(err, kerr.InvalidSessionTimeout) || errors.Is(err, kerr.InconsistentGroupProtocol) {
			s.fail(fmt.Errorf("the registry cannot join the group %s: %w", s.settings.Group, err))
		} else if err != nil && !s.stopping {
			s.process.Sleep(retryPause)
		}
	}
	resign(nil)
}

// assertLead has an elected server announce itself whenever the topic names another.
func (s *Server) assertLead() {
	due := func() bool { return s.elected && !s.Leading() || !s.elected && s.writer != nil }
	for ; ; s.process.Sleep(s.settings.SessionTimeout / 10) {
		s.process.Await(&s.changed, sim.Never, func() bool { return !s.writing && (s.stopping || due()) })
		if s.elected && !s.stopping {
			_ = s.exclusively(s.takeOver) // it is still due if that failed
		} else if s.dropWriter(); s.stopping {
			return
		}
	}
}

// decide answers as the leader. Even an answer that changes nothing waits for a
// write, whose success proves that no other leader has changed anything either.
func (s *Server) decide(request web.Request) (response web.Response) {
	err := s.exclusively(func() error {
		if !s.current || !s.Leading() {
			if err := s.takeOver(); err != nil {
				return err
			}
		}
		outcome := rest.Answer(s.catalog, request)
		if response = outcome.Response; len(outcome.Records) > 0 {
			return s.write(outcome.Records...)
		} else if outcome.Tentative {
			return s.write(catalog.Announce(s.Address()))
		}
		return nil
	})
	if err != nil {
		return rest.Refusal(err)
	}
	return response
}

// exclusively lets one task at a time write.
func (s *Server) exclusively(work func() error) error {
	switch {
	case !s.process.Await(&s.changed, s.process.Deadline(s.settings.Timeout), func() bool { return !s.writing }):
		return errTimedOut()
	case !s.elected || s.stopping:
		return errLeaderUnknown()
	}
	s.writing = true
	err := work()
	s.writing = false
	s.changed.Notify()
	return err
}

// takeOver fences all earlier writers, this server's own too, and reads all that they wrote.
// So safety does not rest on the election, which only keeps servers from fencing each other.
func (s *Server) takeOver() (err error) {
	if !s.settings.Unfenced {
		s.dropWriter()
	}
	if s.writer == nil {
		if s.writer, err = client.NewProducer(s.host, s.settings.writer()); err != nil {
			return err
		}
	}
	if !s.settings.Unfenced {
		if err := s.writer.InitTransactions(); err != nil {
			return err
		}
	}
	if err = s.write(catalog.Announce(s.Address())); err == nil && s.OnLead != nil {
		s.OnLead()
	}
	return err
}

func (s *Server) dropWriter() {
	if s.writer != nil {
		_ = s.writer.Close(0) // the next writer aborts what it leaves open
	}
	s.writer, s.current = nil, false
}

// write stores records, all or none unless the server is unfenced, and waits until the catalog has them.
func (s *Server) write(records ...catalog.Record) (err error) {
	s.current = false
	if !s.settings.Unfenced {
		err = s.writer.BeginTransaction()
	}
	open, end := len(records), int64(0)
	var refused error
	for i := 0; i < len(records) && err == nil; i++ {
		if added := records[i].Adds; added != nil && s.OnWrite != nil {
			s.OnWrite(*added)
		}
		err = s.writer.Send(client.Record{Topic: s.settings.Topic, Key: records[i].Key, Value: records[i].Value}, func(receipt client.Receipt, err error) {
			open, end, refused = open-1, max(end, receipt.Offset+1), cmp.Or(refused, err)
			s.changed.Notify()
		})
	}
	if err == nil && !s.settings.Unfenced {
		err = s.writer.CommitTransaction()
	}
	if err != nil {
		return err
	}
	if !s.process.Await(&s.changed, s.process.Deadline(s.settings.Timeout), func() bool { return refused != nil || open == 0 && s.applied >= end }) {
		return errTimedOut()
	}
	s.current = refused == nil
	return refused
}

func errTimedOut() error { return api.Refuse(api.TimedOut, "The write to the Kafka store timed out.") }

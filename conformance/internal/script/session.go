package script

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/conformance/internal/notation"
)

const (
	pollInterval = 25 * time.Millisecond
	// stranger is no user: connections are left as they are opened.
	stranger = "stranger"
)

// Session is one case's use of a cluster. Sessions can share a cluster unless they strike it.
type Session struct {
	cluster     Cluster
	names       *notation.Names
	user        string
	connections map[route]*connection
	pending     []pendingAnswer
	topics      []string       // that it has created
	struck      map[int32]bool // brokers that it keeps from answering
	transcript  strings.Builder
}

type route struct {
	user   string
	broker int32
}

type pendingAnswer struct {
	step       *step
	connection *connection
}

// NewSession returns a session, which the caller must Close. No two on a cluster may have the same serial.
func NewSession(cluster Cluster, serial uint32) *Session {
	return &Session{
		cluster: cluster, names: notation.NewNames(serial, cluster.Ports(), cluster.Now),
		user: Admin, connections: map[route]*connection{}, struck: map[int32]bool{},
	}
}

// Transcript is all that has been played, with the answers.
func (s *Session) Transcript() string { return s.transcript.String() }

// Play takes the steps of a text, ignoring the answers in it, and returns the last answer.
func (s *Session) Play(text string) (answer string, err error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, answerMark) {
			continue
		}
		s.transcript.WriteString(line + "\n")
		if request, ok := strings.CutPrefix(line, requestMark); ok {
			if answer, err = s.ask(request); answer != "" {
				s.transcript.WriteString(answerMark + answer + "\n")
			}
		} else if line != "" && !strings.HasPrefix(line, commentMark) && !strings.HasPrefix(line, departureMark) {
			err = s.direct(line)
		}
		if err != nil {
			return answer, fmt.Errorf("%s: %w", line, err)
		}
	}
	return answer, nil
}

// Close deletes the session's topics, to keep a shared cluster small.
func (s *Session) Close() {
	if s.user = Admin; s.topics != nil {
		_, _ = s.exchange(s.names.Broker(1), &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: s.topics, TimeoutMillis: int32(Patience.Milliseconds())})
	}
	for _, c := range s.connections {
		c.close()
	}
	for _, p := range s.pending {
		p.connection.close()
	}
}

func (s *Session) ask(line string) (answer string, err error) {
	if line == "collect" {
		return s.collect()
	}
	st, err := s.parseStep(line)
	if err != nil {
		return "", err
	}
	if st.later {
		return "", s.sendForLater(st)
	}
	err = s.await(func() (bool, error) {
		answer, err = s.attempt(st)
		if err != nil && st.until == nil {
			return true, err
		}
		return err == nil && st.isFinal(answer), err
	})
	if err != nil || st.unsettled {
		return answer, err
	}
	return answer, s.settle(st.request)
}

// await tries until it is done, and returns the last error.
func (s *Session) await(try func() (done bool, err error)) error {
	for began := s.cluster.Now(); ; {
		done, err := try()
		if done {
			return err
		}
		waited := s.cluster.Now().Sub(began)
		if waited > Patience {
			return errors.Join(fmt.Errorf("still waiting after %v", Patience), err)
		}
		s.cluster.Sleep(max(pollInterval, waited/20))
	}
}

func (s *Session) attempt(st *step) (string, error) {
	broker, err := s.locate(st.destination)
	if err != nil {
		return "", err
	}
	response, err := s.exchange(broker, st.request)
	return s.describe(st, response, err)
}

func (s *Session) describe(st *step, response kmsg.Response, err error) (string, error) {
	switch {
	case errors.Is(err, errHangup):
		return "hangup", nil
	case err != nil:
		return "", err
	case response.Key() != st.request.Key():
		return "silence", nil
	}
	if created, ok := response.(*kmsg.CreateTopicsResponse); ok {
		for _, topic := range created.Topics {
			if topic.ErrorCode == 0 {
				s.topics = append(s.topics, topic.Topic)
			}
		}
	}
	return s.names.Write(response, st.only), nil
}

// exchange follows a request that wants no answer with one that does, to see whether the connection survives.
func (s *Session) exchange(broker int32, request kmsg.Request) (response kmsg.Response, err error) {
	way := route{s.user, broker}
	c := s.connections[way]
	if c == nil {
		if c, err = s.dial(broker); err != nil {
			return nil, err
		}
		s.connections[way] = c
	}
	if produce, ok := request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		request, err = &kmsg.ApiVersionsRequest{}, c.send(request)
	}
	if err == nil {
		response, err = c.exchange(request)
	}
	if err != nil {
		s.disconnect(way)
	}
	return response, err
}

func (s *Session) disconnect(way route) {
	s.connections[way].close()
	delete(s.connections, way)
}

func (s *Session) dial(broker int32) (*connection, error) {
	stream, err := s.cluster.Dial(broker)
	if err != nil {
		return nil, err
	}
	c := &connection{stream: stream}
	if s.cluster.Secured() && s.user != stranger {
		if err := c.logIn(s.user); err != nil {
			c.close()
			return nil, fmt.Errorf("log in as %s: %s", s.user, err.Error())
		}
	}
	return c, nil
}

// sendForLater takes a connection of its own, since a broker serves one request on each at a time.
func (s *Session) sendForLater(st *step) error {
	broker, err := s.locate(st.destination)
	if err != nil {
		return err
	}
	c, err := s.dial(broker)
	if err != nil {
		return err
	}
	s.pending = append(s.pending, pendingAnswer{st, c})
	return c.send(st.request)
}

// collect waits for the oldest answer that was left for later.
func (s *Session) collect() (string, error) {
	if len(s.pending) == 0 {
		return "", errors.New("no answer was left for later")
	}
	oldest := s.pending[0]
	s.pending = s.pending[1:]
	defer oldest.connection.close()
	response, err := oldest.connection.receive(oldest.step.request)
	return s.describe(oldest.step, response, err)
}

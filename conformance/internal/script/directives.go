package script

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// direct obeys a line that is no request.
func (s *Session) direct(line string) error {
	verb, rest, _ := strings.Cut(line, " ")
	switch fault := Fault(verb); verb {
	case "topic":
		return s.createTopic(strings.Fields(rest))
	case "sleep":
		duration, err := time.ParseDuration(rest)
		s.cluster.Sleep(duration)
		return err
	case "settle":
		return s.cluster.Settle()
	case "user":
		s.user = rest
	case "let":
		return s.renumber(rest)
	case string(Kill), string(Stop), string(Start), string(Pause), string(Resume):
		broker, err := s.locate(rest)
		if err != nil {
			return err
		}
		return s.strike(fault, broker)
	default:
		return fmt.Errorf("%q is no directive", verb)
	}
	return nil
}

// createTopic takes a name, each partition's replicas such as 1,2, and settings. It defaults to one partition on every broker.
func (s *Session) createTopic(words []string) error {
	var name, partitions, settings string
	count := 0
	for i, word := range words {
		if setting, value, ok := strings.Cut(word, "="); ok {
			settings += fmt.Sprintf("{Name=%s Value=%q}", setting, value)
		} else if i == 0 {
			name = word
		} else {
			partitions += fmt.Sprintf("{Partition=%d Replicas=[%s]}", count, strings.ReplaceAll(word, ",", " "))
			count++
		}
	}
	if count == 0 {
		partitions = "{Replicas=[" + strings.Join([]string{"1", "2", "3"}[:min(3, len(s.cluster.Ports()))], " ") + "]}"
	}
	answer, err := s.ask(fmt.Sprintf("CreateTopics @any Topic=%s ReplicaAssignment=[%s] Configs=[%s] | only ErrorCode", name, partitions, settings))
	if err == nil && answer != "ok" {
		err = fmt.Errorf("the answer is %s", answer)
	}
	return err
}

// renumber takes "1 be controller", so that a case need not know which broker has a role.
func (s *Session) renumber(text string) error {
	word, role, _ := strings.Cut(text, " be ")
	number, err := strconv.Atoi(word)
	if err != nil || number < 1 || number > len(s.cluster.Ports()) {
		return fmt.Errorf("%q is no broker's number", word)
	}
	broker, err := s.locate(role)
	if err == nil {
		s.names.Renumber(broker, int32(number))
	}
	return err
}

func (s *Session) strike(fault Fault, broker int32) error {
	s.struck[broker] = fault != Start && fault != Resume
	for way := range maps.Clone(s.connections) {
		if way.broker == broker {
			s.disconnect(way)
		}
	}
	return s.cluster.Strike(fault, broker)
}

// Prepare returns once the cluster has its internal topics, and all its replicas are in sync.
func Prepare(cluster Cluster) error {
	s := NewSession(cluster, 0)
	defer s.Close()
	for _, role := range []string{"group", "transaction"} {
		if _, err := s.locate(role); err != nil {
			return err
		}
	}
	if err := cluster.Settle(); err != nil {
		return err
	}
	// This takes producer id 0, which could not be told from an empty field.
	if _, err := s.ask("InitProducerID @1 TransactionalID=null"); err != nil {
		return err
	}
	return s.await(func() (bool, error) {
		response, err := s.askAsAdmin(s.anyBroker(), &kmsg.MetadataRequest{Version: 1})
		return err == nil && !slices.ContainsFunc(response.(*kmsg.MetadataResponse).Topics, func(topic kmsg.MetadataResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < len(p.Replicas) })
		}), err
	})
}

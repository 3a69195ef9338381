package registry

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
)

// errNotYet says that a step of the start is worth another try.
var errNotYet = errors.New("the cluster is not ready")

// prepareTopic creates the topic, or checks that it is fit to hold the state.
func (s *Server) prepareTopic() error {
	admin, err := client.NewAdmin(s.host, s.settings.Client, s.settings.Timeout)
	if err != nil {
		return err
	}
	defer admin.Close()
	name := s.settings.Topic
	topics, err := admin.DescribeTopics(name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return s.createTopic(admin)
	} else if err != nil {
		return errNotYet
	}
	settings, err := admin.TopicSettings(name)
	switch {
	case err != nil:
		return errNotYet
	case len(topics[0].Partitions) != 1 || settings["cleanup.policy"].Value != "compact":
		return fmt.Errorf("the topic %s must have one partition and cleanup.policy=compact to hold schemas", name)
	}
	return nil
}

func (s *Server) createTopic(admin *client.Admin) error {
	cluster, err := admin.DescribeCluster()
	if err != nil {
		return errNotYet
	}
	settings := map[string]string{}
	maps.Copy(settings, s.settings.TopicSettings)
	settings["cleanup.policy"] = "compact"
	err = admin.CreateTopics(client.NewTopic{
		Name: s.settings.Topic, Partitions: 1, ReplicationFactor: int16(min(s.settings.Replicas, len(cluster.Brokers))), Settings: settings,
	})
	if errors.Is(err, kerr.InvalidConfig) {
		return err
	}
	return errNotYet // whoever has created it, it is checked next
}

// load reads the topic up to what is now its end.
func (s *Server) load() error {
	partition := s.settings.partition()
	ends, err := s.reader.EndOffsets(partition)
	if err != nil {
		return errNotYet
	}
	if err := errors.Join(s.reader.Assign(partition), s.reader.SeekToBeginning()); err != nil {
		return err
	}
	for !s.stopping {
		if positions := s.reader.Positions(); len(positions) > 0 && positions[0].Offset >= ends[0] {
			break
		}
		if err := s.read(retryPause); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) follow() {
	for !s.stopping {
		if err := s.read(time.Minute); err != nil {
			s.fail(err)
		}
	}
}

func (s *Server) read(timeout time.Duration) error {
	records, err := s.reader.Poll(timeout)
	if err != nil {
		return fmt.Errorf("the registry cannot read its topic: %w", err)
	}
	for _, record := range records {
		s.catalog.Apply(record.Key, record.Value)
		s.applied = record.Offset + 1
	}
	s.changed.Notify()
	return nil
}

func (s *Server) awaitOffset(offset int64, deadline time.Duration) bool {
	return s.process.Await(&s.changed, deadline, func() bool { return s.applied >= offset })
}

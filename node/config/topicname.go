package config

import (
	"fmt"
	"strings"
)

const topicNameLengthMax = 249

// CheckTopicName says why Kafka would refuse a topic's name, if it would.
func CheckTopicName(name string) error {
	illegal := func(r rune) bool {
		return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r)) //nolint:staticcheck // reads best as "not legal"
	}
	if name == "" || name == "." || name == ".." || len(name) > topicNameLengthMax || strings.ContainsFunc(name, illegal) {
		return fmt.Errorf("%.80q is not a topic name: use 1 to %d ASCII letters, digits, '.', '_' and '-'", name, topicNameLengthMax)
	}
	return nil
}

// IsKafkasOwnTopic reports whether only the brokers and controllers may write to the topic.
func IsKafkasOwnTopic(name string) bool {
	return name == "__cluster_metadata" || name == "__consumer_offsets" || name == "__transaction_state"
}

// Package testbed has the two clusters that scripts are played against: the real one and the simulated one.
package testbed

import (
	"fmt"
	"strconv"

	"github.com/kafsim/kafsim/conformance/internal/script"
)

// Setup describes a cluster, the same for both.
type Setup struct {
	Brokers int
	// Secured asks for SASL PLAIN and for ACLs.
	Secured bool
}

// settings are the departures from Kafka's defaults, on both sides. Most shorten a wait.
func (s Setup) settings() map[string]string {
	settings := map[string]string{
		"offsets.topic.num.partitions":                                "3",
		"transaction.state.log.num.partitions":                        "3",
		"offsets.topic.replication.factor":                            strconv.Itoa(s.Brokers),
		"transaction.state.log.replication.factor":                    strconv.Itoa(s.Brokers),
		"transaction.state.log.min.isr":                               strconv.Itoa(min(2, s.Brokers)),
		"group.initial.rebalance.delay.ms":                            "0",
		"group.min.session.timeout.ms":                                "1000",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
		"log.initial.task.delay.ms":                                   "0",
		"log.retention.check.interval.ms":                             "1000",
		"log.cleaner.backoff.ms":                                      "1000",
		"auto.leader.rebalance.enable":                                "false",
		// Otherwise which heartbeat brings an assignment depends on timing.
		"group.consumer.assignment.interval.ms":  "0",
		"group.consumer.assignor.offload.enable": "false",
	}
	if s.Secured {
		login := "org.apache.kafka.common.security.plain.PlainLoginModule required"
		for _, user := range script.Users() {
			login += fmt.Sprintf(" user_%s=%q", user, script.Password(user))
		}
		settings["listener.name.sasl_plaintext.plain.sasl.jaas.config"] = login + ";"
		settings["sasl.enabled.mechanisms"] = "PLAIN"
		settings["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
		settings["super.users"] = "User:" + script.Admin + ";User:ANONYMOUS" // the second is the broker itself
	}
	return settings
}

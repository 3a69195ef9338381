// Package traffic is what a benchmark offers to a cluster, simulated or real, and what it measures there.
package traffic

import (
	"time"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The rates that are no number of records a second.
const (
	// Flood sends as fast as the producers take records.
	Flood = -1
	// Serial has each producer await a record's outcome before it sends the next.
	Serial = -2
)

// backlogMax is how many acknowledged bytes may await the consumers.
const backlogMax = 64 << 20

// Load is one run's traffic.
type Load struct {
	// Scenario gives the topics, the clients and their settings.
	Scenario *scenario.Scenario
	// Rate is records a second of all producers together, or Flood or Serial.
	Rate     int
	Payloads *Payloads
	// Window is how long to measure after the warm-up. Zero leaves it to the driver.
	Window time.Duration
	Seed   uint64
}

// Due is when a producer is to send its record of that number, counted from the start of the traffic.
// The producers take turns, and the gaps are even.
func (l Load) Due(producer int, record int64) time.Duration {
	turn, rate := record*int64(l.Scenario.Workload.Producers)+int64(producer), int64(l.Rate)
	return time.Duration(turn/rate)*time.Second + time.Duration(turn%rate)*time.Second/time.Duration(rate)
}

// Readings is how many consumers read each record.
func (l Load) Readings() int {
	w := l.Scenario.Workload
	if w.Program.UsesGroups() {
		return w.Groups
	}
	return w.Consumers
}

// Backlogged reports whether the producers must hold off. A rate that leaves the consumers ever further behind is not sustained.
func (l Load) Backlogged(acked, consumed int64) bool {
	readings := int64(l.Readings())
	return readings > 0 && (acked-consumed/readings)*int64(l.RecordSize()) > backlogMax
}

// Share lists a consumer's partitions: all of them, or its share as a member of a group.
func (l Load) Share(consumer int) (share []event.Partition) {
	readings := l.Readings()
	members := (l.Scenario.Workload.Consumers - consumer%readings + readings - 1) / readings
	for i, partition := range l.Scenario.Stage().Partitions {
		if i%members == consumer/readings {
			share = append(share, partition)
		}
	}
	return share
}

// Pulse is the longest that the settings make a record wait for others.
func (l Load) Pulse() time.Duration {
	const pulseMax = time.Hour
	pulse := min(l.Scenario.Producer.Linger, pulseMax)
	if consumer := l.Scenario.Consumer; consumer.FetchBytesMin > 1 && l.Readings() > 0 {
		pulse += min(consumer.FetchWaitMax, pulseMax)
	}
	return pulse
}

// Compressed reports whether the producers compress.
func (l Load) Compressed() bool { return l.Scenario.Producer.Compression != config.CompressionNone }

// Sample is what happened within the window.
type Sample struct {
	Elapsed time.Duration
	// Consumed counts each reading of a record.
	Acked, Failed, Consumed int64
	// ValueBytes are those of the acknowledged records.
	ValueBytes int64
	// Failure is the error of the first send that failed.
	Failure error
	// Produce and EndToEnd count from when a record was due, however late it was sent.
	Produce, EndToEnd Histogram

	Requests                    int64 // of the producers
	Batches, BatchedRecords     int64
	BatchBytes, BatchBytesPlain int64 // as sent, and before compression
	// NetworkBytes are those of Produce and Fetch, between any two machines. They are zero on a real cluster.
	NetworkBytes, CrossRackBytes int64
}

// Sent notes the outcome of a send.
func (s *Sample) Sent(valueBytes int, latency time.Duration, err error) {
	if err == nil {
		s.Acked, s.ValueBytes = s.Acked+1, s.ValueBytes+int64(valueBytes)
		s.Produce.Add(latency)
		return
	}
	if s.Failed++; s.Failure == nil {
		s.Failure = err
	}
}

// Batched notes a batch with its size as sent, and before compression.
func (s *Sample) Batched(records, bytes, bytesPlain int64) {
	s.Batches, s.BatchedRecords = s.Batches+1, s.BatchedRecords+records
	s.BatchBytes, s.BatchBytesPlain = s.BatchBytes+bytes, s.BatchBytesPlain+bytesPlain
}

// Read notes that a consumer has got a record.
func (s *Sample) Read(latency time.Duration) {
	s.Consumed++
	s.EndToEnd.Add(latency)
}

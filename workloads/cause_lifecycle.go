package workloads

import "github.com/kafsim/kafsim/checker"

// blameLifecycle explains the anomalies that only lifecycle can show, or returns blameBug.
func (t *trial) blameLifecycle(checker.Anomaly) blame { return blameBug() }

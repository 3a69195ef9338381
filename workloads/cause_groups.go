package workloads

import "github.com/kafsim/kafsim/checker"

// blameGroups explains the anomalies that only groups can show, or returns blameBug.
func (t *trial) blameGroups(checker.Anomaly) blame { return blameBug() }

package workloads

import "github.com/kafsim/kafsim/checker"

// blameTransactions explains the anomalies that only transactions can show, or returns blameBug.
func (t *trial) blameTransactions(checker.Anomaly) blame { return blameBug() }

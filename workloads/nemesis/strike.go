package nemesis

import "time"

// Strike is what became of a fault that came due.
type Strike struct {
	Fault    Fault
	Time     time.Duration // since the run began
	Machines []string      // the target, as it then stood
	Skipped  string        // why it did not happen; empty if it did
}

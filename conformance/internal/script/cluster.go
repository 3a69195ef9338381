package script

import (
	"io"
	"time"
)

// Patience bounds every wait. No case measures time.
const Patience = 90 * time.Second

// Cluster is the real Kafka or the simulated one. Its brokers are numbered from 1.
type Cluster interface {
	// Ports lists the brokers' advertised ports.
	Ports() []int32
	// Dial connects to a broker. A Read that waits longer than Patience gives os.ErrDeadlineExceeded.
	Dial(broker int32) (io.ReadWriteCloser, error)
	// Secured reports whether clients must log in.
	Secured() bool

	Now() time.Time
	Sleep(time.Duration)
	// Settle returns when every running broker has acted on all that the controller has decided.
	Settle() error

	Controller() (int32, error)
	Strike(fault Fault, broker int32) error
}

// Fault is something done to a broker's process.
type Fault string

// The faults. Start returns once the broker serves.
const (
	Kill   Fault = "kill"
	Stop   Fault = "stop"
	Start  Fault = "start"
	Pause  Fault = "pause"
	Resume Fault = "resume"
)

// Admin is the user who may do anything on a secured cluster.
const Admin = "admin"

// Users may log in to a secured cluster.
func Users() []string { return []string{Admin, "alice", "bob", "carol"} }

// Password is a user's.
func Password(user string) string { return user + "-secret" }

// Package nemesis decides what goes wrong in a run, and makes it happen.
//
// A schedule is data. It is drawn from the seed before the run or written by
// hand, and taking one fault out of it leaves the others as they were.
package nemesis

import (
	"fmt"
	"strings"
	"time"
)

// Schedule is the faults of one run.
type Schedule []Fault

// Fault says when what happens to whom, and for how long.
type Fault struct {
	// At counts from the start of the workload. With On, the fault waits from
	// then for the next such moment, and strikes Delay after it.
	At    Duration `json:"at"`
	On    Trigger  `json:"on,omitempty"`
	Delay Duration `json:"delay,omitempty"`

	Kind   Kind   `json:"kind"`
	Target Target `json:"target,omitempty"`
	// Site is where it strikes, if not at the first.
	Site string `json:"site,omitempty"`
	// For is how long it lasts. Zero is until all faults are healed.
	For Duration `json:"for,omitempty"`

	// Peers is the other side of a network fault; without it, everyone else.
	Peers Target `json:"peers,omitempty"`
	// Listener narrows a network fault to DataListener or ControllerListener.
	Listener string `json:"listener,omitempty"`
	// Disk aims a disk fault at DataDisk, as without it, or MetadataDisk.
	Disk string `json:"disk,omitempty"`
	// Skew is how far from true time a clock jumps, and DriftPPM how fast it then drifts.
	Skew     Duration `json:"skew,omitempty"`
	DriftPPM int64    `json:"drift_ppm,omitempty"`
	// Request is the type of request that a delay waits for, such as "EndTxn".
	Request string `json:"request,omitempty"`
	// Hold is the longest that SlowRequests holds one back.
	Hold Duration `json:"hold,omitempty"`
	// Path is one of Detours.
	Path string `json:"path,omitempty"`

	// Choice seeds what the fault decides as it strikes, such as which follower.
	Choice uint32 `json:"choice,omitempty"`
}

// The values of Fault.Listener and Fault.Disk.
const (
	DataListener       = "data"
	ControllerListener = "controller"
	DataDisk           = "data"
	MetadataDisk       = "metadata"
)

// String describes the fault in a line, such as "crash leader of orders-0 at 12s for 5s".
func (f Fault) String() string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(string(f.Kind) + " " + string(f.Target)))
	if f.Site != "" {
		fmt.Fprintf(&text, " (site %s)", f.Site)
	}
	if f.Peers != "" {
		fmt.Fprintf(&text, " from %s", f.Peers)
	}
	if f.Listener != "" {
		fmt.Fprintf(&text, " (%s listener)", f.Listener)
	}
	if f.Request != "" || f.Path != "" {
		fmt.Fprintf(&text, " (%s)", f.Request+f.Path)
	}
	if f.Hold != 0 {
		fmt.Fprintf(&text, " by up to %v", f.Hold)
	}
	if f.Disk != "" {
		fmt.Fprintf(&text, " (%s disk)", f.Disk)
	}
	if f.On != "" {
		fmt.Fprintf(&text, " on the first %s after %v", f.On, f.At)
	} else {
		fmt.Fprintf(&text, " at %v", f.At)
	}
	if f.For != 0 {
		fmt.Fprintf(&text, " for %v", f.For)
	}
	return text.String()
}

// Duration is a time.Duration that is written as text, such as "1m30s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 500ms, 20s or 2m", text)
	}
	*d = Duration(parsed)
	return nil
}

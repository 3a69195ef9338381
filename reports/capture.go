package reports

import (
	"io"
	"strings"

	"github.com/kafsim/kafsim/reports/internal/traffic"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Capture writes a run's packets in the pcap format. Unless it is to be exact, it has only what
// Wireshark 4.0 decodes, in the newest version that it does, and the note says what is missing.
func Capture(path string, r *workloads.Recording, exact bool) (note string, err error) {
	omitted := []string{"the controllers' listener"}
	if r.Scenario.Cluster.Controller == scenario.ZooKeeper {
		omitted = []string{"ZooKeeper's traffic"}
	}
	err = writeNamed(path, func(out io.Writer) error {
		capture := traffic.NewCapture(out, exact)
		r.Tap(capture.Observe)
		omitted = append(omitted, tally(capture.Omitted)...)
		return capture.Err()
	})
	if err != nil || exact {
		return "", err
	}
	return "The capture has the protocol versions of Wireshark 4.0, and lacks what that cannot decode: " +
		strings.Join(omitted, ", ") + ". --pcap-exact keeps every byte.", nil
}

package reports

import (
	"bufio"
	"cmp"
	"io"

	"github.com/kafsim/kafsim/reports/internal/traffic"
	"github.com/kafsim/kafsim/workloads"
)

// Capture writes a run's packets in the pcap format. Unless it is to be exact,
// it has each message in the newest version that Wireshark 4.0 decodes.
func Capture(out io.Writer, r *workloads.Recording, exact bool) error {
	buffered := bufio.NewWriter(out)
	capture := traffic.NewCapture(buffered, exact)
	r.Tap(capture.Observe)
	return cmp.Or(capture.Err(), buffered.Flush())
}

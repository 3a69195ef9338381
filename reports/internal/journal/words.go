package journal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const nodePrefix = "node-"

// Node names the machine of a broker or controller.
func Node(id int32) string { return nodePrefix + strconv.Itoa(int(id)) }

// IsNode reports whether a machine is that of a broker or controller.
func IsNode(machine string) bool { return strings.HasPrefix(machine, nodePrefix) }

// Nodes lists the machines of some brokers.
func Nodes(ids []int32) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = Node(id)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// Seconds writes an instant to the microsecond.
func Seconds(at time.Duration) string {
	return fmt.Sprintf("%d.%06d", at/time.Second, at%time.Second/time.Microsecond)
}

// Instant writes one to the millisecond, and in seconds however many they are, as a chart's axis has them.
func Instant(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

// Duration writes how long something took.
func Duration(d time.Duration) string {
	if d >= time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// Error gives Kafka's name for an error code.
func Error(code int16) string { return kerr.TypedErrorForCode(code).Message }

// Offsets words a range of offsets, both ends included.
func Offsets(first, last int64) string {
	if first == last {
		return fmt.Sprintf("offset %d", first)
	}
	return fmt.Sprintf("offsets %d to %d", first, last)
}

// Place words an offset of a partition, or the partition alone if the offset is not known.
func Place(partition event.Partition, offset int64) string {
	return when(offset >= 0, fmt.Sprintf("offset %d of ", offset)) + partition.String()
}

// Fault says what struck whom, and for how long.
func Fault(strike nemesis.Strike) string {
	f := strike.Fault
	return string(f.Kind) + when(f.Request+f.Path != "", " "+f.Request+f.Path) + when(len(strike.Machines) > 0, " on "+strings.Join(strike.Machines, ", ")) + when(f.Peers != "", ", from "+string(f.Peers)) +
		when(f.Listener != "", " ("+f.Listener+" listener)") + when(f.Disk != "", " ("+f.Disk+" disk)") + Lasting(strike.Time, strike.Until)
}

// BareFault does the same for the fault of a history.
func BareFault(f history.Fault) string {
	return f.Kind + when(f.Target != "", " on "+f.Target) + Lasting(f.Start, f.End)
}

// Lasting is the clause that says how long a fault lasts, unless it is over at once.
func Lasting(from, to time.Duration) string {
	if to == history.Never {
		return ", to the end"
	}
	return when(to > from, " for "+Duration(to-from))
}

// Effect says in a sentence what a kind of fault does.
func Effect(kind nemesis.Kind) string {
	for _, info := range nemesis.Kinds() {
		if info.Kind == kind {
			return info.About
		}
	}
	return ""
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

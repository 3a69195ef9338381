package notation

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// prefixPattern matches what keeps the topics, groups and transactional ids of a case apart from others'.
var prefixPattern = regexp.MustCompile(`^case[0-9a-f]{8}-`)

// Names stands between one case's text and the values that differ from run to run:
//
//	$t              any name, made unique to the case; also the id of that topic, and $t.old its id before
//	$p1, $m1, $s1   ids of producers, members and fetch sessions, numbered as answers bring them
//	T, T+5, now     an hour before the case began, 5 ms after that, and a time that a broker chose
//	$port2          the port of broker 2
type Names struct {
	prefix   string
	clock    func() time.Time
	began    int64
	ports    []int32           // by the real id, from 1
	brokers  []int32           // the real ids, by the number that the text uses, from 1
	ids      map[string]string // values by name
	idsOrder []string
}

// NewNames returns the names of a case. No two cases on a cluster may have the same serial.
func NewNames(serial uint32, ports []int32, clock func() time.Time) *Names {
	n := &Names{prefix: fmt.Sprintf("case%08x-", serial), clock: clock, began: clock().UnixMilli(), ports: ports, ids: map[string]string{}}
	for i := range ports {
		n.brokers = append(n.brokers, int32(i+1))
	}
	return n
}

// Expand gives a name as the cluster knows it.
func (n *Names) Expand(text string) string { return strings.ReplaceAll(text, "$", n.prefix) }

func (n *Names) isForeign(text string) bool {
	return prefixPattern.MatchString(text) && !strings.HasPrefix(text, n.prefix)
}

// Broker gives the real id of the broker that the text calls by this number.
func (n *Names) Broker(number int32) int32 {
	if number < 1 || int(number) > len(n.brokers) {
		return number
	}
	return n.brokers[number-1]
}

func (n *Names) numberOf(broker int32) int32 {
	if i := slices.Index(n.brokers, broker); i >= 0 {
		return int32(i + 1)
	}
	return broker
}

// Renumber makes the text call a broker by this number, and the one that had it by the broker's.
func (n *Names) Renumber(broker, number int32) {
	i, j := n.numberOf(broker)-1, number-1
	n.brokers[i], n.brokers[j] = n.brokers[j], n.brokers[i]
}

// knows reports whether a name stands for an id yet.
func (n *Names) knows(name string) bool {
	_, known := n.ids[name]
	return known
}

func (n *Names) bind(name, id string) {
	if !n.knows(name) {
		n.idsOrder = append(n.idsOrder, name)
	}
	n.ids[name] = id
}

func (n *Names) lookUp(stem, id string) (string, bool) {
	for _, name := range n.idsOrder {
		if n.ids[name] == id && strings.HasPrefix(name, stem) {
			return name, true
		}
	}
	return "", false
}

// nameOf names an id from an answer, with the next free number if it is new.
func (n *Names) nameOf(stem, id string) string {
	if name, known := n.lookUp(stem, id); known {
		return name
	}
	for number := 1; ; number++ {
		if name := stem + strconv.Itoa(number); !n.knows(name) {
			n.bind(name, id)
			return name
		}
	}
}

// idOf makes an id up if no answer has brought one for the name.
func (n *Names) idOf(name string) string {
	const beyondUse = 2_000_000_000
	if !n.knows(name) {
		n.bind(name, strconv.Itoa(beyondUse+len(n.ids)))
	}
	return n.ids[name]
}

// topicID makes an id up if no answer has brought one for the topic.
func (n *Names) topicID(name string) [16]byte {
	if !n.knows(name) {
		madeUp := sha256.Sum256([]byte(name))
		n.bind(name, string(madeUp[:16]))
	}
	var id [16]byte
	copy(id[:], n.ids[name])
	return id
}

func (n *Names) learnTopic(topic string, id [16]byte) {
	name := strings.ReplaceAll(topic, n.prefix, "$")
	if old, known := n.ids[name]; known && old != string(id[:]) {
		n.bind(name+".old", old)
	}
	n.bind(name, string(id[:]))
}

func (n *Names) origin() int64 { return n.began - time.Hour.Milliseconds() }

func (n *Names) readTime(word string) (int64, bool) {
	rest, ok := strings.CutPrefix(word, "T")
	if rest == "" {
		return n.origin(), ok
	}
	offset, err := strconv.ParseInt(rest, 10, 64)
	return n.origin() + offset, ok && err == nil
}

func (n *Names) writeTime(millis int64) string {
	const slack, year = 1000, 365 * 24 * 3600 * 1000
	switch offset := millis - n.origin(); {
	case millis >= n.began-slack && millis <= n.clock().UnixMilli()+slack:
		return "now"
	case offset == 0:
		return "T"
	case offset > -year && offset < year:
		return fmt.Sprintf("T%+d", offset)
	}
	return strconv.FormatInt(millis, 10)
}

func holdsBrokers(name string) bool {
	return slices.Contains([]string{
		"NodeID", "Leader", "LeaderID", "Replicas", "ISR", "OfflineReplicas", "AddingReplicas", "RemovingReplicas",
		"EligibleLeaderReplicas", "LastKnownELR", "PreferredReadReplica",
	}, name)
}

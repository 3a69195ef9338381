package conformance

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/conformance/internal/script"
)

// walk is a state machine over one topic, two transactional ids and two groups. It remembers
// just enough of the answers to make most requests right, and the others nearly right.
type walk struct {
	t             *rapid.T
	kafka, kafsim *script.Session
	tally         *tally

	producers map[string]*holder // by transactional id; "" is the idempotent producer
	sequences map[string]int     // the next, by producer, epoch and partition
	ends      [2]int             // of the partitions, roughly
	member    holder             // the one member of the classic group $g
	consumers map[string]int     // the epochs of the members of the consumer group $h
}

// holder is a producer or a member.
type holder struct {
	id    string
	epoch int
}

func (w *walk) run() {
	w.producers = map[string]*holder{"": {id: "$p90"}, "$x": {id: "$p91"}, "$y": {id: "$p92"}}
	w.sequences, w.consumers = map[string]int{}, map[string]int{}
	for _, side := range []*script.Session{w.kafka, w.kafsim} {
		// Without followers, even acks=1 commits at once.
		_, err := side.Play("topic $t 1 1 max.message.bytes=300\ntopic $u 2")
		require.NoError(w.t, err)
	}
	actions := map[string]func(*rapid.T){}
	for name, action := range map[string]func(){
		"produce": w.produce, "produce in a transaction": w.produceInTransaction, "read": w.read, "trim": w.trim,
		"initialise": w.initialise, "add": w.add, "end": w.end, "commit in a transaction": w.commitInTransaction,
		"classic member": w.classicMember, "consumer": w.consumer, "offsets": w.offsets, "inspect": w.inspect,
	} {
		actions[name] = func(*rapid.T) { action() }
	}
	w.t.Repeat(actions)
}

// ask returns the answer that both gave.
func (w *walk) ask(format string, values ...any) string {
	line := "> " + fmt.Sprintf(format, values...)
	want, err := w.kafka.Play(line)
	require.NoError(w.t, err)
	got, err := w.kafsim.Play(line)
	require.NoError(w.t, err)
	if got != want {
		w.t.Fatalf("kafsim differs at the end of this transcript:\n%s! %s", w.kafka.Transcript(), got)
	}
	w.tally.count(want)
	return want
}

func pick[T any](w *walk, choices ...T) T { return rapid.SampledFrom(choices).Draw(w.t, "choice") }

// near is mostly the number itself.
func (w *walk) near(number int) int { return max(0, number+pick(w, 0, 0, 0, 0, 0, 0, -1, 1)) }

func field(answer, name string) string {
	if found := regexp.MustCompile(`\b` + name + `=([^ }\]]+)`).FindStringSubmatch(answer); found != nil {
		return found[1]
	}
	return ""
}

func number(answer, name string) int {
	value, _ := strconv.Atoi(field(answer, name)) // zero is left out of an answer
	return value
}

func succeeded(answer string) bool { return !strings.Contains(answer, "ErrorCode") }

func (w *walk) produce() {
	if pick(w, true, false) {
		w.send("", "")
		return
	}
	flaw := pick(w, "", "", "", "Codec=gzip", "Codec=zstd", "BadChecksum=true", "Values=x*300", "Count=9", "Times=T+9000000", "Acks=1", "Acks=2")
	partition := pick(w, 0, 1)
	w.noteAppend(partition, w.ask("Produce v%d Partition=%d Values=[a b] Times=[T+%d T+%d] %s", pick(w, 13, 3, 9), partition, pick(w, 0, 5, 9), pick(w, 0, 5, 9), flaw))
}

func (w *walk) produceInTransaction() {
	id := pick(w, "$x", "$y")
	w.send(id, "TransactionID="+id)
}

func (w *walk) send(id, fields string) {
	p, partition := w.producers[id], pick(w, 0, 1)
	epoch := w.near(p.epoch)
	key := fmt.Sprint(p.id, epoch, partition)
	sequence := w.near(w.sequences[key])
	answer := w.ask("Produce v%d Partition=%d %s ProducerID=%s ProducerEpoch=%d Sequence=%d Values=a", pick(w, 13, 13, 11, 9), partition, fields, p.id, epoch, sequence)
	if w.noteAppend(partition, answer); succeeded(answer) {
		w.sequences[key] = max(w.sequences[key], sequence+1)
		p.epoch = max(p.epoch, epoch)
	}
}

func (w *walk) noteAppend(partition int, answer string) {
	w.ends[partition] = max(w.ends[partition], number(answer, "BaseOffset")+1)
}

func (w *walk) offsetIn(partition int) int {
	return rapid.IntRange(0, w.ends[partition]+2).Draw(w.t, "offset")
}

func (w *walk) read() {
	partition, isolation := pick(w, 0, 1), pick(w, 0, 1)
	if pick(w, true, true, false) {
		w.ask("Fetch v%d Partition=%d FetchOffset=%d IsolationLevel=%d", pick(w, 18, 4, 12), partition, w.offsetIn(partition), isolation)
	} else {
		w.ask("ListOffsets Partition=%d Timestamp=%s IsolationLevel=%d", partition, pick(w, "-1", "-2", "T+1", "T+6"), isolation)
	}
}

func (w *walk) trim() {
	partition := pick(w, 0, 1)
	w.ask("DeleteRecords Partition=%d Offset=%d", partition, w.offsetIn(partition))
}

// claim picks a transactional id, and returns the fields that name it, its producer and an epoch.
func (w *walk) claim() (id, fields string) {
	id = pick(w, "$x", "$y")
	p := w.producers[id]
	return id, fmt.Sprintf("TransactionalID=%s ProducerID=%s ProducerEpoch=%d", id, p.id, w.near(p.epoch))
}

func (w *walk) noteProducer(id, answer string) {
	if producerID := field(answer, "ProducerID"); succeeded(answer) && producerID != "" {
		*w.producers[id] = holder{producerID, number(answer, "ProducerEpoch")}
	}
}

func (w *walk) initialise() {
	id, fields := w.claim()
	w.noteProducer(id, w.ask("InitProducerID @transaction:%s %s", id, pick(w, "TransactionalID="+id, fields)))
}

func (w *walk) add() {
	if id, fields := w.claim(); pick(w, true, false) {
		w.ask("AddPartitionsToTxn @transaction:%s %s Partitions=%s", id, fields, pick(w, "0", "1", "[0 1]", "2"))
	} else {
		w.ask("AddOffsetsToTxn @transaction:%s %s Group=%s", id, fields, "$g")
	}
}

func (w *walk) end() {
	id, fields := w.claim()
	w.noteProducer(id, w.ask("EndTxn v%d @transaction:%s %s Commit=%t", pick(w, 5, 5, 4), id, fields, pick(w, true, false)))
}

func (w *walk) commitInTransaction() {
	_, fields := w.claim()
	w.ask("TxnOffsetCommit v%d %s %s Partition=%d Offset=%d", pick(w, 6, 5, 4), fields, w.classicIdentity(), pick(w, 0, 1), pick(w, 1, 2, 3))
}

func (w *walk) classicIdentity() string {
	return pick(w, "", fmt.Sprintf("MemberID=%s Generation=%d", cmp.Or(w.member.id, "$nobody"), w.near(w.member.epoch)))
}

// classicMember keeps to one member, since a second would have to wait for the first.
func (w *walk) classicMember() {
	m := &w.member
	switch id := cmp.Or(m.id, "$nobody"); pick(w, "join", "join", "sync", "sync", "heartbeat", "leave") {
	case "join":
		answer := w.ask("JoinGroup v%d InstanceID=one MemberID=%s Metadata=topics:%s", pick(w, 9, 5), pick(w, `""`, id), pick(w, "$t", "$u"))
		if succeeded(answer) {
			*m = holder{field(answer, "MemberID"), number(answer, "Generation")}
		}
	case "sync":
		w.ask("SyncGroup MemberID=%s Generation=%d GroupAssignment={MemberID=%[1]s MemberAssignment=all}", id, w.near(m.epoch))
	case "heartbeat":
		w.ask("Heartbeat MemberID=%s InstanceID=%s Generation=%d", id, pick(w, "null", "one", "two"), w.near(m.epoch))
	case "leave":
		w.ask("LeaveGroup MemberID=%s InstanceID=%s", pick(w, id, `""`), pick(w, "one", "null", "two"))
	}
}

func (w *walk) consumer() {
	id := pick(w, "$a", "$b")
	start := "ConsumerGroupHeartbeat @group:$h Group=$h MemberID=" + id
	owned := pick(w, "null", "[]", "{Topic=$t Partitions=0}", "{Topic=$t Partitions=1}", "{Topic=$t Partitions=[0 1]}")
	topics := pick(w, "$t", "[$t $u]", "$u")
	var answer string
	switch epoch := w.consumers[id]; {
	case epoch <= 0 || pick(w, false, false, false, false, false, true):
		answer = w.ask("%s ServerAssignor=range RebalanceTimeoutMillis=300000 SubscribedTopicNames=%s Topics=[]", start, topics)
	case pick(w, false, false, false, false, false, true):
		answer = w.ask("%s MemberEpoch=-1", start)
	default:
		answer = w.ask("%s MemberEpoch=%d SubscribedTopicNames=%s Topics=%s", start, w.near(epoch), pick(w, "null", "null", topics), owned)
	}
	if succeeded(answer) {
		w.consumers[id] = number(answer, "MemberEpoch")
	}
}

func (w *walk) offsets() {
	group, identity := "$g", w.classicIdentity()
	if id := pick(w, "", "$a", "$b"); id != "" {
		group, identity = "$h", fmt.Sprintf("MemberID=%s Generation=%d", id, w.near(w.consumers[id]))
	}
	switch partition := pick(w, 0, 1, 2); pick(w, "commit", "commit", "commit", "fetch", "fetch", "delete", "delete the group") {
	case "commit":
		w.ask("OffsetCommit v%d @group:%s Group=%[2]s %s Partition=%d Offset=%d", pick(w, 10, 9, 8), group, identity, partition, pick(w, 4, 5, 6))
	case "fetch":
		w.ask("OffsetFetch v%d @group:%s Group=%[2]s %s RequireStable=%t", pick(w, 10, 7), group, pick(w, "Topics=null", "Partitions=[0 1]"), pick(w, true, false))
	case "delete":
		w.ask("OffsetDelete @group:%s Group=%[1]s Partition=%d", group, partition)
	default:
		w.ask("DeleteGroups @group:%s Groups=%[1]s", group)
	}
}

func (w *walk) inspect() {
	w.ask("%s", pick(w,
		"DescribeProducers Partitions=[0 1]", "DescribeGroups", "ConsumerGroupDescribe @group:$h Groups=$h",
		// Which partition of __consumer_offsets a group has depends on its name.
		"DescribeTransactions | only ErrorCode State ProducerID ProducerEpoch StartTimestamp Topic",
		"DescribeTransactions @transaction:$y TransactionalIDs=$y | only ErrorCode State ProducerID ProducerEpoch StartTimestamp Topic"))
}

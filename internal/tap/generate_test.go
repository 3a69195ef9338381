package tap_test

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/sim"
)

// generator makes requests that decode but need not make sense. Random bytes
// would stop at the first check, so a field mostly gets a value that a field of
// its name had in an earlier answer, and otherwise an extreme one.
type generator struct {
	random  *sim.Rand
	apis    []kmsg.ApiVersionsResponseApiKey
	learned map[string][]reflect.Value
	spite   int // the percentage of extreme values
}

var (
	extremeNumbers = []int64{-1, -2, -5, 0, 1, 2, 3, 100, 9999, math.MaxInt16, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}
	extremeTexts   = []string{
		"", ".", "..", "a/b", "\x00\xff", "(", ".*", "__consumer_offsets", "__transaction_state", "__cluster_metadata", "1", "-1",
		strings.Repeat("n", 249), strings.Repeat("n", math.MaxInt16), "9223372036854775807", "compact", "retention.ms", "segment.bytes",
	}
	aliases = map[string]string{
		"TransactionID": "TransactionalID", "Groups": "Group", "CoordinatorKey": "Group", "CoordinatorKeys": "Group", "TransactionalIDs": "TransactionalID",
		"TopicNames": "Topic", "Topics": "Topic", "SubscribedTopicNames": "Topic", "ResourceName": "Topic", "Partitions": "Partition", "MemberEpoch": "Generation",
	}
)

func newGenerator(seed uint64) *generator {
	g := &generator{random: sim.NewRand(seed, "requests"), learned: map[string][]reflect.Value{}}
	g.spite = sim.Pick(g.random, []int{2, 8, 30})
	for name, values := range map[string][]any{
		"Topic": {"orders", "orders", "other"}, "Group": {"group"}, "TransactionalID": {"payments"}, "MemberID": {""}, "Acks": {-1, 1, 0},
		"ProtocolType": {"consumer"}, "Name": {"range", "cleanup.policy", "retention.bytes"}, "Value": {"compact", "1"}, "Protocol": {"range"},
		"SessionTimeoutMillis": {10_000}, "RebalanceTimeoutMillis": {1000}, "TransactionTimeoutMillis": {5000}, "TimeoutMillis": {1000},
		"ReplicaID": {-1}, "ID": {-1}, "CurrentLeaderEpoch": {-1}, "LastFetchedEpoch": {-1}, "ProducerID": {-1}, "ProducerEpoch": {-1},
		"Generation": {-1, 0}, "MaxBytes": {1 << 20}, "PartitionMaxBytes": {1 << 20}, "ResourceType": {2}, "NumPartitions": {1}, "ReplicationFactor": {2},
		"Principal": {"User:*"}, "Host": {"*"}, "ResourcePatternType": {3, 4}, "Operation": {2, 3}, "PermissionType": {2, 3}, "Mechanism": {1}, "Iterations": {4096},
	} {
		for _, value := range values {
			g.learned[name] = append(g.learned[name], reflect.ValueOf(value))
		}
	}
	return g
}

func (g *generator) request() kmsg.Request {
	api := sim.Pick(g.random, g.apis)
	if g.random.Percent(20) {
		api = g.apis[g.random.Int(2)] // Produce or Fetch
	}
	request := kmsg.RequestForKey(api.ApiKey)
	g.fill(reflect.ValueOf(request).Elem(), "")
	request.SetVersion(api.MinVersion + int16(g.random.Int(int(api.MaxVersion-api.MinVersion)+1)))
	return request
}

func (g *generator) fill(value reflect.Value, name string) {
	if alias, found := aliases[name]; found {
		name = alias
	}
	spiteful, known := g.random.Percent(g.spite), g.learned[name]
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.Struct:
		for i := range value.NumField() {
			g.fill(value.Field(i), value.Type().Field(i).Name)
		}
	case kind == reflect.Pointer:
		if spiteful != (len(known) > 0) {
			value.Set(reflect.New(value.Type().Elem()))
			g.fill(value.Elem(), name)
		}
	case name == "Records":
		value.SetBytes(g.batch())
	case kind == reflect.Slice:
		length := 1
		if spiteful {
			length = g.random.Int(4)
		}
		value.Set(reflect.MakeSlice(value.Type(), length, length))
		for i := range length {
			g.fill(value.Index(i), name)
		}
	case kind == reflect.Bool:
		value.SetBool(g.random.Percent(50))
	case !spiteful && len(known) > 0:
		if recent := sim.Pick(g.random, known[max(0, len(known)-3):]); recent.CanConvert(value.Type()) && recent.CanInt() == value.CanInt() {
			value.Set(recent.Convert(value.Type()))
		}
	case spiteful && kind == reflect.String:
		value.SetString(sim.Pick(g.random, extremeTexts))
	case spiteful && value.CanInt():
		value.SetInt(sim.Pick(g.random, extremeNumbers))
	}
}

func (g *generator) batch() []byte {
	var fields struct {
		ProducerID, Timestamp int64
		ProducerEpoch         int16
		Sequence              int32
		Transactional         bool
		Key                   []byte
	}
	g.fill(reflect.ValueOf(&fields).Elem(), "")
	var builder record.Builder
	builder.Append(record.Record{Timestamp: fields.Timestamp, Key: fields.Key, Value: []byte("value")})
	batch := builder.Build()
	if fields.Transactional && fields.ProducerID != record.NoProducerID {
		batch.SetTransactional(fields.ProducerID, fields.ProducerEpoch, fields.Sequence)
	} else {
		batch.SetProducer(fields.ProducerID, fields.ProducerEpoch, fields.Sequence)
	}
	if g.random.Percent(g.spite) {
		batch[g.random.Int(len(batch))] ^= 1 << g.random.Int(8)
		batch.SetProducer(batch.ProducerID(), batch.ProducerEpoch(), batch.BaseSequence()) // which mends the CRC
	}
	return batch
}

// learn keeps the identifiers in an answer.
func (g *generator) learn(value reflect.Value, name string) {
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			g.learn(value.Elem(), name)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			g.learn(value.Field(i), value.Type().Field(i).Name)
		}
	case reflect.Slice:
		for i := range min(value.Len(), 3) {
			g.learn(value.Index(i), name)
		}
	default:
		if name == "MemberEpoch" {
			name = "Generation"
		}
		identifies := slices.Contains([]string{"TopicID", "MemberID", "Generation", "ProducerID", "ProducerEpoch", "SessionID"}, name)
		if identifies && (value.CanInt() && value.Int() >= 0 || !value.CanInt() && !value.IsZero()) {
			g.learned[name] = append(g.learned[name], value)
		}
	}
}

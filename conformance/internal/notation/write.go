package notation

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// zeroMatters matches the fields that are written even if they are zero.
var zeroMatters = regexp.MustCompile(`(Offset|Partition|Watermark|ProducerID|ProducerEpoch|MemberEpoch|Generation|Sequence)$`)

// isProse reports whether a field is for people. Those are the only ones left out: kafsim has its own words.
func isProse(name string) bool { return name == "ErrorMessage" || name == "Documentation" }

// isOrdered reports whether a list's order means something. Kafka fills most from hash tables.
func isOrdered(name string) bool {
	return name == "Replicas" || name == "ConfigSynonyms"
}

type writer struct {
	names *Names
	only  []string
}

// Write gives an answer as a line, without the fields that have their defaults. If only has names, it gives just those fields.
func (n *Names) Write(response kmsg.Response, only []string) string {
	root := shapeOf(response)
	return cmp.Or(strings.Join(writer{n, only}.pairs(root, root, reflect.ValueOf(response).Elem()), " "), "ok")
}

// pairs writes the fields of the structure v, which is at f, under the names that scope knows them by.
func (w writer) pairs(scope, f *field, v reflect.Value) (pairs []string) {
	w.learnTopic(v)
	defaults := reflect.New(v.Type()).Elem()
	setDefaults(defaults)
	for _, child := range f.children {
		part := v.Field(child.index)
		text := ""
		switch {
		case child.children != nil:
			var flattened []string
			flattened, text = w.nested(scope, child, part)
			pairs = append(pairs, flattened...)
		case isProse(child.name) || w.only != nil && !slices.Contains(w.only, child.name):
		case !reflect.DeepEqual(part.Interface(), defaults.Field(child.index).Interface()), child.name == "RecordBatches",
			part.CanInt() && part.IsZero() && zeroMatters.MatchString(child.name):
			text = w.value(child.name, part)
		}
		if text != "" {
			pairs = append(pairs, child.nameFrom(scope)+"="+text)
		}
	}
	return pairs
}

// nested writes one structure as pairs of its parent, and any other number as the text of a list.
func (w writer) nested(scope, f *field, v reflect.Value) (flattened []string, text string) {
	switch {
	case v.Kind() == reflect.Struct:
		return w.pairs(scope, f, v), ""
	case v.IsNil():
		return nil, ""
	}
	structures := []reflect.Value{reflect.Indirect(v)}
	if v.Kind() == reflect.Slice {
		structures = nil
		for _, item := range v.Seq2() {
			if !w.isForeign(item) {
				structures = append(structures, item)
			}
		}
		if structures == nil && v.Len() > 0 {
			return nil, ""
		}
	}
	if len(structures) == 1 {
		if flattened = w.pairs(scope, f, structures[0]); flattened != nil {
			return flattened, ""
		}
	}
	var items []string
	for _, structure := range structures {
		if pairs := w.pairs(f, f, structure); pairs != nil || w.only == nil {
			items = append(items, "{"+strings.Join(pairs, " ")+"}")
		}
	}
	if items == nil && w.only != nil {
		return nil, ""
	}
	return nil, list(f.name, items)
}

func list(name string, items []string) string {
	if !isOrdered(name) {
		slices.Sort(items)
	}
	return "[" + strings.Join(items, " ") + "]"
}

// isForeign reports whether an item of a listing belongs to another case.
func (w writer) isForeign(structure reflect.Value) bool {
	for _, part := range structure.Fields() {
		if part = reflect.Indirect(part); part.Kind() == reflect.String && w.names.isForeign(part.String()) {
			return true
		}
	}
	return false
}

func (w writer) learnTopic(structure reflect.Value) {
	name, id := reflect.Indirect(structure.FieldByName("Topic")), structure.FieldByName("TopicID")
	if name.IsValid() && id.IsValid() && !name.IsZero() && !id.IsZero() {
		w.names.learnTopic(name.String(), id.Interface().([16]byte))
	}
}

func (w writer) value(name string, v reflect.Value) string {
	switch content := v.Interface().(type) {
	case []byte:
		return w.bytes(name, content)
	case [16]byte:
		topic, _ := w.names.lookUp("", string(content[:]))
		return cmp.Or(topic, "$id")
	case string:
		return w.text(name, content)
	case bool, float64:
		return fmt.Sprint(content)
	case fmt.Stringer:
		if word := content.String(); word != "UNKNOWN" {
			return word
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		return w.value(name, v.Elem())
	case reflect.Slice:
		var items []string
		for _, item := range v.Seq2() {
			items = append(items, w.value(name, item))
		}
		return list(name, items)
	}
	return w.number(name, v.Convert(reflect.TypeFor[int64]()).Int())
}

func (w writer) bytes(name string, content []byte) string {
	if name == "RecordBatches" {
		return w.batches(content)
	}
	if subscription, known := w.names.lookUp("topics:", string(content)); known {
		return subscription
	}
	if len(content) == 0 {
		return ""
	}
	return quote(string(content))
}

func (w writer) text(name, content string) string {
	switch own := strings.HasPrefix(content, w.names.prefix); {
	case content == "":
	case name == "ClusterID":
		return "$cluster"
	case (name == "MemberID" || name == "LeaderID") && !own:
		return w.names.nameOf("$m", content)
	}
	return quote(strings.ReplaceAll(content, w.names.prefix, "$"))
}

func (w writer) number(name string, number int64) string {
	n, literal := w.names, strconv.FormatInt(number, 10)
	switch {
	case strings.HasSuffix(name, "ErrorCode"):
		if known := kerr.TypedErrorForCode(int16(number)); int64(known.Code) == number {
			return known.Message
		}
	case number < 0, number == 0 && name == "ProducerID": // what an error leaves there
	case name == "ProducerID":
		return n.nameOf("$p", literal)
	case name == "SessionID":
		return n.nameOf("$s", literal)
	case name == "FinalizedFeaturesEpoch":
		return "$offset"
	case name == "ControllerID" && slices.Contains(n.brokers, int32(number)): // Kafka names any broker
		return "$broker"
	case name == "Port" && slices.Contains(n.ports, int32(number)):
		return fmt.Sprint("$port", n.numberOf(int32(slices.Index(n.ports, int32(number))+1)))
	case holdsBrokers(name):
		return fmt.Sprint(n.numberOf(int32(number)))
	case strings.HasSuffix(name, "Timestamp") || name == "LogAppendTime":
		return n.writeTime(number)
	}
	return literal
}

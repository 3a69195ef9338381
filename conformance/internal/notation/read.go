package notation

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type preset struct {
	field *field
	value value
}

type reader struct {
	names         *Names
	presets       []preset
	transactional bool
}

// Read fills a request, whose version is set, from a line. The presets are a line too:
// they apply first, as far as the version has their fields, and to each item of a list.
func (n *Names) Read(request kmsg.Request, presets, line string) error {
	usual, err := parse(presets)
	if err != nil {
		return err
	}
	pairs, err := parse(line)
	if err != nil {
		return err
	}
	r, root, version := reader{names: n, transactional: strings.Contains(line, "TransactionID=")}, shapeOf(request), request.GetVersion()
	for _, p := range usual {
		if f := root.find(p.name); f != nil {
			r.presets = append(r.presets, preset{f, p.value})
		}
	}
	defer request.SetVersion(version)
	return r.structure(root, reflect.ValueOf(request).Elem(), pairs)
}

// structure fills v afresh. In a Produce request, the pairs that name none of its fields describe a batch.
func (r *reader) structure(scope *field, v reflect.Value, pairs []pair) error {
	setDefaults(v)
	for _, p := range r.presets {
		if err := r.descend(p.field.pathFrom(scope), v, p.value); err != nil {
			return err
		}
	}
	var batch []pair
	for _, p := range pairs {
		if f := scope.find(p.name); f == nil {
			batch = append(batch, p)
		} else if err := r.descend(f.pathFrom(scope), v, p.value); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	if batch == nil {
		return nil
	}
	records := scope.find("Records")
	if records == nil {
		return fmt.Errorf("this version has no field %s", batch[0].name)
	}
	return r.descend(records.pathFrom(scope), v, value{opening: '{', pairs: batch})
}

// descend sets the field at the end of a path, and gives each list on the way an item if it has none.
func (r *reader) descend(path []*field, v reflect.Value, given value) error {
	if len(path) == 0 {
		return nil
	}
	f, v := path[0], v.Field(path[0].index)
	if len(path) == 1 {
		return r.set(f, v, given)
	}
	if _, exists := inner(v); !exists {
		if err := r.set(f, v, value{opening: '{'}); err != nil {
			return err
		}
	}
	v, _ = inner(v)
	return r.descend(path[1:], v, given)
}

func (r *reader) set(f *field, v reflect.Value, given value) error {
	if given.isNull() {
		v.SetZero()
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return r.set(f, v.Elem(), given)
	case reflect.Struct:
		if given.opening != '{' {
			return fmt.Errorf("expected {Name=value}, not %q", given.word)
		}
		return r.structure(f, v, given.pairs)
	case reflect.Slice:
		return r.list(f, v, given)
	}
	if given.opening == '[' || given.opening == '{' {
		return fmt.Errorf("%s takes one word", f.name)
	}
	return r.word(f.name, v, given)
}

func (r *reader) list(f *field, v reflect.Value, given value) error {
	if v.Type() == reflect.TypeFor[[]byte]() {
		bytes, err := r.bytes(f.name, given)
		v.SetBytes(bytes)
		return err
	}
	items := given.list()
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := r.set(f, v.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

// bytes takes topics:$t,$u for a consumer's subscription, and any other word for itself.
func (r *reader) bytes(name string, given value) ([]byte, error) {
	if name == "Records" && given.opening != '"' {
		return r.batches(given.list())
	}
	if topics, ok := strings.CutPrefix(given.word, "topics:"); ok {
		subscription := kmsg.ConsumerMemberMetadata{Topics: strings.Split(r.names.Expand(topics), ",")}
		r.names.bind(given.word, string(subscription.AppendTo(nil)))
		return subscription.AppendTo(nil), nil
	}
	return append([]byte{}, given.text()...), nil
}

func (r *reader) word(name string, v reflect.Value, given value) error {
	word := given.text()
	switch v.Kind() {
	case reflect.Array:
		v.Set(reflect.ValueOf(r.names.topicID(word)))
	case reflect.Bool:
		truth, err := strconv.ParseBool(word)
		v.SetBool(truth)
		return err
	case reflect.String:
		if name == "MemberID" && r.names.knows(word) {
			v.SetString(r.names.idOf(word))
		} else {
			v.SetString(r.names.Expand(word))
		}
	default:
		number, err := r.number(name, v.Type(), word)
		if err == nil && v.OverflowInt(number) {
			err = fmt.Errorf("%d is out of range", number)
		}
		v.SetInt(number)
		return err
	}
	return nil
}

func (r *reader) number(name string, kind reflect.Type, word string) (int64, error) {
	if strings.HasPrefix(word, "$") {
		word = r.names.idOf(word)
	}
	if number, err := strconv.ParseInt(word, 10, 64); err == nil {
		if holdsBrokers(name) {
			number = int64(r.names.Broker(int32(number)))
		}
		return number, nil
	}
	if millis, ok := r.names.readTime(word); ok {
		return millis, nil
	}
	for number := range int64(math.MaxInt8) {
		if fmt.Sprint(reflect.ValueOf(number).Convert(kind)) == word {
			return number, nil
		}
	}
	return 0, fmt.Errorf("%q is no %s", word, kind.Name())
}

package notation

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// message is a request or a response.
type message interface {
	GetVersion() int16
	SetVersion(int16)
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

// field is a part of a message that one version puts on the wire.
type field struct {
	name     string
	index    int
	parent   *field
	children []*field // of a structure, or of the structures in a list
}

type shapeKey struct {
	kind    reflect.Type
	version int16
}

var shapes sync.Map

// shapeOf finds the fields of a message's version, by sending a full one through kmsg and seeing what arrives.
func shapeOf(m message) *field {
	key := shapeKey{reflect.TypeOf(m).Elem(), m.GetVersion()}
	if known, ok := shapes.Load(key); ok {
		return known.(*field)
	}
	sent, arrived := reflect.New(key.kind), reflect.New(key.kind)
	fill(sent.Elem())
	from, to := sent.Interface().(message), arrived.Interface().(message)
	from.SetVersion(key.version)
	to.SetVersion(key.version)
	root := &field{}
	if to.ReadFrom(from.AppendTo(nil)) == nil {
		root.keepSurvivors(sent.Elem(), arrived.Elem())
	}
	shapes.Store(key, root)
	return root
}

func setDefaults(structure reflect.Value) {
	structure.SetZero()
	if defaulter, ok := structure.Addr().Interface().(interface{ Default() }); ok {
		defaulter.Default()
	}
}

// fill gives every field a value other than its default.
func fill(v reflect.Value) {
	const unusual = 7
	switch v.Kind() {
	case reflect.Struct:
		setDefaults(v)
		for _, part := range v.Fields() {
			if part.CanSet() {
				fill(part)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fallthrough
	case reflect.Array:
		fill(v.Index(0))
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(!v.Bool())
	default:
		v.Set(reflect.ValueOf(unusual).Convert(v.Type()))
	}
}

// inner returns the structure that a value is, points to or begins with, if there is one.
func inner(v reflect.Value) (reflect.Value, bool) {
	if v.Kind() == reflect.Slice && v.Len() > 0 {
		v = v.Index(0)
	}
	v = reflect.Indirect(v)
	return v, v.Kind() == reflect.Struct
}

func (f *field) keepSurvivors(sent, arrived reflect.Value) {
	for i := range sent.NumField() {
		child := &field{name: sent.Type().Field(i).Name, index: i, parent: f}
		if child.name == "Version" || child.name == "UnknownTags" {
			continue
		}
		if structure, nested := inner(arrived.Field(i)); nested {
			original, _ := inner(sent.Field(i))
			if child.keepSurvivors(original, structure); child.children == nil {
				continue
			}
		} else if !reflect.DeepEqual(sent.Field(i).Interface(), arrived.Field(i).Interface()) {
			continue
		}
		f.children = append(f.children, child)
	}
	// A topic is written the same whether the version has its name or its id.
	if id := f.child("TopicID"); id != nil && f.child("Topic") == nil {
		id.name = "Topic"
	}
}

func (f *field) child(name string) *field {
	if i := slices.IndexFunc(f.children, func(c *field) bool { return c.name == name }); i >= 0 {
		return f.children[i]
	}
	return nil
}

// find returns the nearest field of that name below f, or nil. In Topics.ErrorCode, the second is looked for below the first.
func (f *field) find(name string) *field {
	first, rest, dotted := strings.Cut(name, ".")
	for queue := []*field{f}; len(queue) > 0; queue = append(queue[1:], queue[0].children...) {
		if found := queue[0].child(first); found != nil && dotted {
			return found.find(rest)
		} else if found != nil {
			return found
		}
	}
	return nil
}

// nameFrom is the shortest name under which scope finds f.
func (f *field) nameFrom(scope *field) string {
	name := f.name
	for above := f.parent; scope.find(name) != f; above = above.parent {
		name = above.name + "." + name
	}
	return name
}

// pathFrom lists the fields from below scope down to f. It is empty unless f is below scope.
func (f *field) pathFrom(scope *field) (path []*field) {
	for ; f != scope; f = f.parent {
		if f == nil {
			return nil
		}
		path = append(path, f)
	}
	slices.Reverse(path)
	return path
}

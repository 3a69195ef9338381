package connect

import (
	"fmt"
	"strconv"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. Decimal is a number with a fraction, kept as text since floats differ by CPU.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindDecimal
	KindString
	KindBytes
	KindList
	KindStruct
)

func (k Kind) String() string {
	return [...]string{"null", "boolean", "int64", "double", "string", "bytes", "array", "struct"}[k]
}

// Value is data between a connector and a converter. The zero value is null.
type Value struct {
	kind   Kind
	number int64
	text   string
	bytes  []byte
	fields Fields // without names in a list
}

// Field is a Value with a Name.
type Field struct {
	Name  string
	Value Value
}

// Fields is a struct, or a map that keeps its order.
type Fields []Field

// Get returns the value of that name, or null.
func (f Fields) Get(name string) Value {
	for _, field := range f {
		if field.Name == name {
			return field.Value
		}
	}
	return Value{}
}

// Bool makes a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, number: 1}
	}
	return Value{kind: KindBool}
}

// Int makes a whole number.
func Int(n int64) Value { return Value{kind: KindInt, number: n} }

// String makes a string.
func String(text string) Value { return Value{kind: KindString, text: text} }

// Bytes makes bytes, which it does not copy. Nil is null.
func Bytes(data []byte) Value {
	if data == nil {
		return Value{}
	}
	return Value{kind: KindBytes, bytes: data}
}

// List makes an array.
func List(items ...Value) Value {
	fields := make(Fields, len(items))
	for i, item := range items {
		fields[i].Value = item
	}
	return Value{kind: KindList, fields: fields}
}

// Struct makes a struct.
func Struct(fields Fields) Value { return Value{kind: KindStruct, fields: fields} }

// Kind is the value's type.
func (v Value) Kind() Kind { return v.kind }

// Bool reports whether the value is the boolean true.
func (v Value) Bool() bool { return v.kind == KindBool && v.number == 1 }

// Int returns a whole number, and reports whether the value is one.
func (v Value) Int() (int64, bool) { return v.number, v.kind == KindInt }

// Bytes is nil unless the value is bytes.
func (v Value) Bytes() []byte { return v.bytes }

// Fields holds a struct's fields, or an array's items without names.
func (v Value) Fields() Fields { return v.fields }

// String gives strings and bytes as they are, and all else as JSON.
func (v Value) String() string {
	switch v.kind {
	case KindString:
		return v.text
	case KindBytes:
		return string(v.bytes)
	case KindInt:
		return strconv.FormatInt(v.number, 10)
	default:
		return string(v.appendJSON(nil))
	}
}

// checkPrimitive refuses what Connect cannot store as a source or an offset.
func (f Fields) checkPrimitive(what string) error {
	for _, field := range f {
		if kind := field.Value.kind; kind == KindList || kind == KindStruct {
			return fmt.Errorf("a record's %s may hold only primitives, strings and bytes, but its field %q is of the type %v", what, field.Name, kind)
		}
	}
	return nil
}

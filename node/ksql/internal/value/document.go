package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Document is what a decoder of JSON, Avro or Protobuf makes when it is given no type.
type Document = any

// ReadJSON keeps the numbers of a text as they are spelt.
func ReadJSON(data []byte) (document Document, err error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not text in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err = decoder.Decode(&document); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if _, err = decoder.Token(); err != io.EOF {
		return nil, errors.New("more follows the JSON value")
	}
	return document, nil
}

// FromDocument reads a value of a type. A field is found by its name in any case, and is NULL if it is absent.
func FromDocument(document Document, t Type) (Value, error) {
	switch d := document.(type) {
	case nil:
		return nil, nil
	case map[string]Document:
		if t.Kind == KindStruct || t.Kind == KindMap {
			return fromObject(d, t)
		}
	case []Document:
		if t.Kind == KindArray {
			return fromArray(d, *t.Element)
		}
	case bool:
		if t.Kind == KindBoolean {
			return Bool(d), nil
		}
	case string:
		if t.Kind != KindBoolean {
			return Parse(d, t)
		}
	case time.Time:
		return fromNumber(strconv.FormatInt(d.UnixMilli(), 10), t)
	case *big.Rat:
		digits, _ := d.FloatPrec()
		return fromNumber(d.FloatString(digits), t)
	case float32:
		return FromDocument(float64(d), t)
	case float64:
		if t.Kind == KindDouble {
			return Double(d), nil
		}
		return fromNumber(Double(d).String(), t)
	case json.Number, int, int32, int64, uint32, uint64:
		return fromNumber(fmt.Sprint(d), t)
	}
	text, err := json.Marshal(document)
	if err == nil && t.Kind == KindString {
		return String(text), nil
	}
	return nil, fmt.Errorf("%.40s is not of type %v", text, t)
}

// fromNumber cuts the fraction off for an integer, as ksqlDB does.
func fromNumber(text string, t Type) (Value, error) {
	switch t.Kind {
	case KindBoolean:
		return nil, fmt.Errorf("%.40s is not of type %v", text, t)
	case KindInteger, KindBigint, KindTimestamp:
		if strings.ContainsAny(text, ".eE") {
			if number, err := ParseDecimal(text); err == nil {
				text = number.Truncate(0).String()
			}
		}
		t.Kind = min(t.Kind, KindBigint)
	default:
	}
	return Parse(text, t)
}

func fromArray(array []Document, element Type) (_ Value, err error) {
	items := make(List, len(array))
	for i, item := range array {
		if items[i], err = FromDocument(item, element); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return items, nil
}

func fromObject(object map[string]Document, t Type) (_ Value, err error) {
	names := slices.Sorted(maps.Keys(object))
	if t.Kind == KindMap {
		entries := make(Map, len(object))
		for _, name := range names {
			if entries[name], err = FromDocument(object[name], *t.Element); err != nil {
				return nil, fmt.Errorf("key %.40q: %w", name, err)
			}
		}
		return entries, nil
	}
	fields := make(List, len(t.Fields))
	for i, field := range t.Fields {
		member, found := object[field.Name]
		for j := 0; !found && j < len(names); j++ {
			if found = strings.ToUpper(names[j]) == field.Name; found {
				member = object[names[j]]
			}
		}
		if fields[i], err = FromDocument(member, field.Type); err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return fields, nil
}

// ToDocument is for the encoders of Avro and Protobuf.
func ToDocument(v Value, t Type) Document {
	switch v := v.(type) {
	case Bool:
		return bool(v)
	case Int:
		switch t.Kind {
		case KindTimestamp:
			return time.UnixMilli(int64(v)).UTC()
		case KindInteger:
			return int32(v)
		default:
			return int64(v)
		}
	case Decimal:
		return v.Rat()
	case Double:
		return float64(v)
	case String:
		return string(v)
	case Map:
		object := make(map[string]Document, len(v))
		for _, key := range v.Keys() {
			object[key] = ToDocument(v[key], *t.Element)
		}
		return object
	case List:
		if t.Kind == KindArray {
			array := make([]Document, len(v))
			for i, item := range v {
				array[i] = ToDocument(item, *t.Element)
			}
			return array
		}
		object := make(map[string]Document, len(v))
		for i, field := range t.Fields {
			object[field.Name] = ToDocument(v[i], field.Type)
		}
		return object
	}
	return nil
}

// AppendJSON writes fields in their order, and a TIMESTAMP as a number.
func AppendJSON(out []byte, v Value, t Type) []byte {
	switch v := v.(type) {
	case String:
		return appendQuoted(out, string(v))
	case Int:
		return strconv.AppendInt(out, int64(v), 10)
	case Double:
		if _, finite := exact(v); !finite {
			return appendQuoted(out, v.String())
		}
	case Map:
		out = append(out, '{')
		for i, key := range v.Keys() {
			out = AppendJSON(append(appendQuoted(separate(out, i), key), ':'), v[key], *t.Element)
		}
		return append(out, '}')
	case List:
		if t.Kind == KindArray {
			out = append(out, '[')
			for i, item := range v {
				out = AppendJSON(separate(out, i), item, *t.Element)
			}
			return append(out, ']')
		}
		out = append(out, '{')
		for i, field := range t.Fields {
			out = AppendJSON(append(appendQuoted(separate(out, i), field.Name), ':'), v[i], field.Type)
		}
		return append(out, '}')
	}
	return append(out, Text(v, t)...)
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

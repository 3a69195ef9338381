package connect

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

func (v Value) appendJSON(out []byte) []byte {
	switch v.kind {
	case KindNull:
		return append(out, "null"...)
	case KindBool:
		return strconv.AppendBool(out, v.Bool())
	case KindInt:
		return strconv.AppendInt(out, v.number, 10)
	case KindDecimal:
		return append(out, v.text...)
	case KindString:
		return appendQuoted(out, v.text)
	case KindBytes:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), v.bytes), '"')
	}
	brackets := "[]"
	if v.kind == KindStruct {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, field := range v.fields {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == KindStruct {
			out = append(appendQuoted(out, field.Name), ':')
		}
		out = field.Value.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // it takes any string
			return append(out, quoted...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// appendSchema describes a value as Kafka's JsonConverter does, with the name of its field if it has one.
func (v Value) appendSchema(out []byte, name string) []byte {
	kind := v.kind
	if kind == KindNull {
		kind = KindString
	}
	out = append(append(append(out, `{"type":"`...), kind.String()...), '"')
	switch kind {
	case KindList:
		var item Value
		if len(v.fields) > 0 {
			item = v.fields[0].Value
		}
		out = item.appendSchema(append(out, `,"items":`...), "")
	case KindStruct:
		out = append(out, `,"fields":[`...)
		for i, field := range v.fields {
			if i > 0 {
				out = append(out, ',')
			}
			out = field.Value.appendSchema(out, field.Name)
		}
		out = append(out, ']')
	}
	out = strconv.AppendBool(append(out, `,"optional":`...), v.kind == KindNull)
	if name != "" {
		out = appendQuoted(append(out, `,"field":`...), name)
	}
	return append(out, '}')
}

// typed applies a schema, which tells bytes from strings.
func (v Value) typed(schema Value) (Value, error) {
	switch kind := schema.fields.Get("type").text; {
	case v.kind == KindNull:
	case kind == "bytes":
		data, err := base64.StdEncoding.DecodeString(v.text)
		if err != nil || v.kind != KindString {
			return Value{}, errors.New("the schema says bytes, but the payload is not Base64")
		}
		return Bytes(data), nil
	case kind == "array" || kind == "struct":
		if kind != v.kind.String() {
			return Value{}, fmt.Errorf("the schema says %s, but the payload is of the type %v", kind, v.kind)
		}
		for i, field := range v.fields {
			inner := schema.fields.Get("items")
			for _, described := range schema.fields.Get("fields").fields {
				if described.Value.fields.Get("field").text == field.Name {
					inner = described.Value
				}
			}
			var err error
			if v.fields[i].Value, err = field.Value.typed(inner); err != nil {
				return Value{}, err
			}
		}
	}
	return v, nil
}

// parseJSON keeps the order of fields and the digits of numbers, which a map would lose.
func parseJSON(data []byte) (Value, error) {
	if !json.Valid(data) {
		return Value{}, errors.New("it is not JSON")
	}
	value, _ := cutValue(data)
	return value, nil
}

// cutValue takes the first value off valid JSON.
func cutValue(data []byte) (v Value, rest []byte) {
	const separators = " \t\r\n,:"
	switch data = bytes.TrimLeft(data, separators); data[0] {
	case '{', '[':
		if v.kind = KindList; data[0] == '{' {
			v.kind = KindStruct
		}
		for rest = bytes.TrimLeft(data[1:], separators); rest[0] != '}' && rest[0] != ']'; rest = bytes.TrimLeft(rest, separators) {
			var name, item Value
			if v.kind == KindStruct {
				name, rest = cutValue(rest)
			}
			item, rest = cutValue(rest)
			v.fields = append(v.fields, Field{name.text, item})
		}
		return v, rest[1:]
	case '"':
		end, escaped := 1, false
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end, escaped = end+1, true
			}
		}
		if v = String(string(data[1:end])); escaped {
			_ = json.Unmarshal(data[:end+1], &v.text) // it is valid
		}
		return v, data[end+1:]
	}
	end := bytes.IndexAny(data, separators+"]}")
	if end < 0 {
		end = len(data)
	}
	switch word := string(data[:end]); word {
	case "null":
	case "true", "false":
		v = Bool(word == "true")
	default:
		v = Value{kind: KindDecimal, text: word}
		if number, err := strconv.ParseInt(word, 10, 64); err == nil {
			v = Int(number)
		}
	}
	return v, data[end:]
}

package connect

import (
	"errors"
	"fmt"
	"strings"
)

// Converter turns keys or values into bytes and back. Null and nil stand for each other.
type Converter interface {
	Encode(topic string, value Value) ([]byte, error)
	Decode(topic string, data []byte) (Value, error)
}

// ConverterPlugin is a class of converter.
type ConverterPlugin struct {
	Class string
	// New gets the settings below key.converter or value.converter.
	New func(*Reader) Converter
}

// Plugins is what a worker has on its plugin.path. Kafka's JSON, string and byte array converters are always there.
type Plugins struct {
	Connectors []Plugin
	Converters []ConverterPlugin
}

func (p Plugins) converters() []ConverterPlugin {
	return append([]ConverterPlugin{
		{"org.apache.kafka.connect.json.JsonConverter", func(r *Reader) Converter { return jsonConverter{r.Bool("schemas.enable", true)} }},
		{"org.apache.kafka.connect.storage.StringConverter", func(*Reader) Converter { return stringConverter{} }},
		{"org.apache.kafka.connect.converters.ByteArrayConverter", func(*Reader) Converter { return bytesConverter{} }},
	}, p.Converters...)
}

// converter reads key.converter or value.converter. It is nil if the setting is absent.
func (p Plugins) converter(r *Reader, name string) Converter {
	if r.Text(name, "") == "" {
		return nil
	}
	plugin, found := findClass(r, name, "Converter", p.converters(), func(c ConverterPlugin) string { return c.Class })
	if !found {
		return nil
	}
	return plugin.New(r.Below(name + "."))
}

// findClass looks the class of a setting up by its full name or an alias.
func findClass[P any](r *Reader, name, suffix string, plugins []P, classOf func(P) string) (none P, found bool) {
	wanted, known := r.Required(name), make([]string, len(plugins))
	for i, plugin := range plugins {
		class := classOf(plugin)
		known[i] = class[strings.LastIndexByte(class, '.')+1:]
		if wanted == class || wanted == known[i] || wanted+suffix == known[i] {
			return plugin, true
		}
	}
	if wanted != "" {
		r.Refuse(name, fmt.Sprintf("names the unknown class %.100q: there are %s", wanted, strings.Join(known, ", ")))
	}
	return none, false
}

type jsonConverter struct{ schemas bool }

func (c jsonConverter) Encode(_ string, value Value) ([]byte, error) {
	const usualSize = 256
	if value.kind == KindNull {
		return nil, nil
	}
	out := make([]byte, 0, usualSize)
	if !c.schemas {
		return value.appendJSON(out), nil
	}
	out = value.appendSchema(append(out, `{"schema":`...), "")
	return append(value.appendJSON(append(out, `,"payload":`...)), '}'), nil
}

func (c jsonConverter) Decode(_ string, data []byte) (Value, error) {
	if data == nil {
		return Value{}, nil
	}
	value, err := parseJSON(data)
	if err != nil || !c.schemas {
		return value, err
	}
	if f := value.fields; len(f) != 2 || min(f[0].Name, f[1].Name) != "payload" || max(f[0].Name, f[1].Name) != "schema" {
		return Value{}, errors.New(`with schemas.enable it must have just the fields "schema" and "payload"; for plain JSON, set schemas.enable=false`)
	}
	return value.fields.Get("payload").typed(value.fields.Get("schema"))
}

type stringConverter struct{}

func (stringConverter) Encode(_ string, value Value) ([]byte, error) {
	if value.kind == KindNull {
		return nil, nil
	}
	return []byte(value.String()), nil
}

func (stringConverter) Decode(_ string, data []byte) (Value, error) {
	if data == nil {
		return Value{}, nil
	}
	return String(string(data)), nil
}

type bytesConverter struct{}

func (bytesConverter) Encode(_ string, value Value) ([]byte, error) {
	if value.kind != KindBytes && value.kind != KindNull {
		return nil, fmt.Errorf("ByteArrayConverter takes only bytes, not the type %v", value.kind)
	}
	return value.bytes, nil
}

func (bytesConverter) Decode(_ string, data []byte) (Value, error) { return Bytes(data), nil }

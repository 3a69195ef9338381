package format_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/format"
)

type row = map[string]any

func parse(t require.TestingT, kind api.Type, text string, imports ...format.Import) format.Parsed {
	parsed, err := format.Parse(kind, text, imports)
	require.NoError(t, err, text)
	return parsed
}

// Each file and each URL holds what would make the schema valid, if it were read.
func TestNoSchemaReadsAFileOrAURL(t *testing.T) {
	contents := map[string]string{
		"part.json": `{"type":"string"}`, "part.proto": `syntax = "proto3"; message Part {}`, "Part": `{"type":"fixed","name":"Part","size":1}`,
	}
	directory := t.TempDir()
	t.Chdir(directory)
	for name, content := range contents {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, contents[r.URL.Path[1:]])
	}))
	defer server.Close()

	for _, place := range []string{"", filepath.ToSlash(directory) + "/", "file://" + filepath.ToSlash(directory) + "/", server.URL + "/"} {
		descriptor, err := proto.Marshal(&descriptorpb.FileDescriptorProto{Dependency: []string{place + "part.proto"}})
		require.NoError(t, err)
		for _, c := range []struct {
			kind api.Type
			text string
			part string
		}{
			{api.JSONSchema, `{"$ref":"` + place + `part.json"}`, "part.json"},
			{api.JSONSchema, `{"$id":"` + place + `root.json","items":{"$ref":"part.json"}}`, "part.json"},
			{api.JSONSchema, `{"$schema":"https://json-schema.org/draft/2020-12/schema","$dynamicRef":"` + place + `part.json"}`, "part.json"},
			{api.JSONSchema, `{"$schema":"` + place + `part.json"}`, ""},
			{api.Protobuf, `syntax = "proto3"; import "` + place + `part.proto"; message M { Part p = 1; }`, "part.proto"},
			{api.Protobuf, base64.StdEncoding.EncodeToString(descriptor), "part.proto"},
			{api.Avro, `["null","` + place + `Part"]`, ""},
		} {
			_, err := format.Parse(c.kind, c.text, nil)
			require.Error(t, err, c.text)
			if c.part != "" {
				assert.ErrorContains(t, err, "no file or URL is ever read")
				parse(t, c.kind, c.text, format.Import{Name: place + c.part, Text: contents[c.part]})
			}
		}
	}
	assert.Zero(t, requests.Load())
}

func TestBadSchemasGetTheSameErrorEachTime(t *testing.T) {
	for _, c := range []struct {
		kind       api.Type
		text, want string
	}{
		{api.Avro, " ", "it is empty"},
		{"XML", "<a/>", "none of AVRO"},
		{api.Avro, `"int" "int"`, "more text"},
		{api.Avro, `{"type":"record","name":"R","fields":[{"name":"a","type":"int","default":"x"}]}`, "default"},
		{api.Avro, strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nests deeper"},
		{api.JSONSchema, `{"properties":{"a":{"type":1},"b":{"minLength":-1},"c":{"required":2}}}`, "at /properties/a/type"},
		{api.JSONSchema, `{"properties":{"a":{"$ref":"#/x"},"b":{"$ref":"y.json"},"c":{"$ref":"z.json"}}}`, `["y.json" "z.json" "#/x"]`},
		{api.JSONSchema, `{"maximum":1e999999999}`, "digits"},
		{api.JSONSchema, `{"pattern":"("}`, "at /pattern"},
		{api.JSONSchema, `{"allOf":[` + strings.Repeat("true,", 20_000) + `true]}`, "more than 20000"},
		{api.Protobuf, "syntax = \"proto3\";\nmessage M { Missing m = 1; }", "schema:2:13"},
		{api.Protobuf, "option (a) = " + strings.Repeat("{a:", 5000), "nests deeper"},
		{api.Protobuf, "abcd", "not of a FileDescriptorProto"},
	} {
		_, first := format.Parse(c.kind, c.text, nil)
		require.ErrorContains(t, first, c.want)
		for range 5 {
			_, err := format.Parse(c.kind, c.text, nil)
			assert.EqualError(t, err, first.Error())
		}
	}
}

func TestLayoutIsNoPartOfASchema(t *testing.T) {
	avro := parse(t, api.Avro, `{"fields": [{"type": {"type": "int"}, "x": {"type": "int"}, "name": "a"}], "name": "R", "type": "record"}`)
	assert.Equal(t, `{"type":"record","name":"R","fields":[{"name":"a","type":"int","x":{"type":"int"}}]}`, avro.Canonical(false))

	json := parse(t, api.JSONSchema, "{\"type\": \"string\",\n\"pattern\": \"(?!<)\"}")
	assert.Equal(t, `{"type":"string","pattern":"(?!<)"}`, json.Canonical(false))
	assert.Equal(t, `{"pattern":"(?!<)","type":"string"}`, json.Canonical(true))

	source := parse(t, api.Protobuf, `syntax="proto3"; /* hi */ message Z{int32 b=2; map<string,A> a=1; optional bool c=3; oneof o{bool d=4;}} message A{}`)
	descriptor, err := format.Serialized(source)
	require.NoError(t, err)
	assert.Equal(t, source.Canonical(false), parse(t, api.Protobuf, descriptor).Canonical(false))
	assert.Equal(t, source.Canonical(false), parse(t, api.Protobuf, source.Canonical(false)).Canonical(false))
	assert.Equal(t, `syntax = "proto3"; message Z { map<string, A> a = 1; int32 b = 2; optional bool c = 3; oneof o { bool d = 4; } } message A { }`,
		strings.Join(strings.Fields(source.Canonical(true)), " "))
}

// Each second text is what Java's Avro 1.12.0 prints for the first, and so what a Java serializer looks up.
func TestAvroIsSpelledAsJavaDoes(t *testing.T) {
	for _, texts := range [][2]string{{
		`{"type":"record","name":"a.b.R","doc":null,"aliases":["a.b.Old","c.Older"],"fields":[
			{"name":"x","order":"ascending","aliases":[],"type":{"type":"enum","name":"E","namespace":"a.b","symbols":["A"],"default":"A","doc":"d"}},
			{"name":"y","type":{"type":"array","items":["null","a.b.E","a.b.R"]}}]}`,
		`{"type":"record","name":"R","namespace":"a.b","fields":[{"name":"x","type":{"type":"enum","name":"E","doc":"d","symbols":["A"],"default":"A"}},` +
			`{"name":"y","type":{"type":"array","items":["null","E","R"]}}],"aliases":["Old","c.Older"]}`,
	}, {
		`{"type":"record","name":"R","namespace":"a","fields":[{"name":"x","type":{"type":"fixed","name":"F","namespace":"","size":1}},
			{"name":"y","type":{"type":"map","values":{"type":"record","name":"a.c.S","fields":[{"name":"z","type":"a.R"},{"name":"s","type":{"type":"a.c.S"}}]}}},
			{"name":"z","type":"a.c.S"}]}`,
		`{"type":"record","name":"R","namespace":"a","fields":[{"name":"x","type":{"type":"fixed","name":"F","namespace":"","size":1}},` +
			`{"name":"y","type":{"type":"map","values":{"type":"record","name":"S","namespace":"a.c","fields":[{"name":"z","type":"a.R"},{"name":"s","type":"S"}]}}},` +
			`{"name":"z","type":"a.c.S"}]}`,
	}} {
		for _, text := range texts {
			assert.Equal(t, texts[1], parse(t, api.Avro, text).Canonical(false))
		}
	}
}

func TestTheImportsThatConfluentsSerializersLeaveOutAreBuiltIn(t *testing.T) {
	source := parse(t, api.Protobuf, `syntax = "proto3"; import "google/protobuf/duration.proto"; import "google/type/datetime.proto";
		import "confluent/meta.proto"; import "confluent/types/decimal.proto"; import "confluent/type/variant.proto";
		message M { google.protobuf.Duration a = 1; google.type.DateTime b = 2; confluent.type.Variant c = 3;
			confluent.type.Decimal d = 4 [(confluent.field_meta) = {tags: "PII", params: [{key: "scale", value: "2"}, {key: "precision", value: "9"}]}]; }`)
	assert.Contains(t, source.Canonical(false), `"PII"`)
	descriptor, err := format.Serialized(source)
	require.NoError(t, err)
	for range 5 {
		assert.Equal(t, source.Canonical(false), parse(t, api.Protobuf, descriptor).Canonical(false))
		assert.Equal(t, source.Canonical(false), parse(t, api.Protobuf, source.Canonical(false)).Canonical(false))
	}
}

func TestPatternsThatOnlyJavaKnowsAreAccepted(t *testing.T) {
	for pattern, valid := range map[string]bool{`(?=a)`: true, `(a)\1`: true, `\p{Alpha}`: true, `a++`: true, `[z-a]`: false, `a**`: false} {
		_, err := format.Parse(api.JSONSchema, fmt.Sprintf(`{"pattern":%q}`, pattern), nil)
		assert.Equal(t, valid, err == nil, "%s: %v", pattern, err)
	}
}

func TestEqualValuesGiveEqualBytesAndComeBack(t *testing.T) {
	counts := row{}
	for i := range 20 {
		counts[fmt.Sprint("k", i)] = int32(i)
	}
	tree := row{"counts": counts, "children": row{}, "tags": []any{}}
	tree = row{"counts": counts, "children": row{"x": tree, "y": tree, "z": tree}, "tags": []any{"a", "b"}}
	for _, c := range []struct {
		schema format.Parsed
		value  row
	}{
		{parse(t, api.Avro, `{"type":"record","name":"Box","fields":[{"name":"weight","type":"double"},{"name":"tree","type":["null","a.Tree"]}]}`,
			format.Import{Name: "a.Tree", Text: `{"type":"record","name":"Tree","namespace":"a","fields":[{"name":"tags","type":{"type":"array","items":"string"}},
				{"name":"counts","type":{"type":"map","values":"int"}},{"name":"children","type":{"type":"map","values":"Tree"}}]}`}),
			row{"weight": 1.5, "tree": tree}},
		{parse(t, api.Protobuf, `syntax = "proto3"; import "tree.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
			message Box { double weight = 1; Tree tree = 2; google.protobuf.Timestamp at = 3; google.protobuf.Int64Value n = 4; E e = 5; optional bytes b = 6; } enum E { A = 0; B = 1; }`,
			format.Import{Name: "tree.proto", Text: `syntax = "proto3"; message Tree { map<string, int32> counts = 1; map<string, Tree> children = 2; repeated string tags = 3; }`}),
			row{"weight": 1.5, "tree": tree, "at": time.Unix(7, 0).UTC(), "n": int64(1<<62 + 1), "e": "B", "b": nil}},
		{parse(t, api.JSONSchema, `{"type":"object"}`), row{"a": "x", "b": true, "c": nil, "d": row{"e": "f", "g": "h"}}},
	} {
		first, err := c.schema.Encode(nil, c.value)
		require.NoError(t, err)
		for range 20 {
			again, _ := c.schema.Encode([]byte("head"), c.value)
			require.Equal(t, "head"+string(first), string(again))
		}
		decode, err := c.schema.Decoder(c.schema)
		require.NoError(t, err)
		var back row
		require.NoError(t, decode(first, &back))
		assert.Equal(t, c.value, back)
		assert.Error(t, decode(first[:len(first)-1], &back))
	}
}

func FuzzParseAndDecode(f *testing.F) {
	f.Add(`{"type":"map","values":["null","int"]}`, []byte("\x02\x02a\x02\x04\x00"))
	f.Add(`{"properties":{"a":{"$ref":"#"}},"anyOf":[{"enum":[1]},{"items":[true]}]}`, []byte(`{"a":1}`))
	f.Add(`syntax = "proto3"; message M { message N { repeated M m = 1; } }`, []byte("\x04\x00\x00\x0a\x00"))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		for _, kind := range []api.Type{api.Avro, api.JSONSchema, api.Protobuf} {
			parsed, err := format.Parse(kind, text, nil)
			if err != nil {
				continue
			}
			canonical := parse(t, kind, parsed.Canonical(false))
			canonical.Obstacles(parsed)
			var value any
			if decode, err := canonical.Decoder(parsed); err == nil && decode(data, &value) == nil {
				_, _ = canonical.Encode(nil, value)
			}
		}
	})
}

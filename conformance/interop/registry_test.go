//go:build interop

package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

// serveRegistry returns a server with a registry of three, and their URLs.
func serveRegistry(t *testing.T) (s *server, urls string) {
	s = serve(t, "--set", "cluster.registries=3")
	_, err := fmt.Fscanf(s.stdout, "registry: %s\n", &urls)
	require.NoError(t, err)
	return s, urls
}

func TestRegistryWithPython(t *testing.T) {
	t.Parallel()
	python := pythonWith(t, "python/registry_requirements.txt")
	s, urls := serveRegistry(t)
	assert.Equal(t, `avro [{"count": 1, "item": "tea", "size": "S"}, {"count": 2, "item": "jam", "size": "L"}, {"count": 3, "item": "oil", "size": "L"}, `+
		`{"count": 4, "item": "rye", "size": "S"}, {"count": 5, "item": "fig", "size": "S"}]
avro 409 409 [1, 2]
json [{"item": "tea"}, {"count": 2, "item": "jam"}]
json 409 409 [1, 2]
protobuf [{"item": "tea", "price": {"cents": 5}}, {"count": 2, "due": {"year": 2030}, "item": "jam", "tax": {"scale": 2}}, {"item": "oil"}]
protobuf 409 409 [1, 2]
FULL_TRANSITIVE False READWRITE
1 2
[1] [1] 404 40401
avro-value json-value protobuf-value shop/price.proto size
`, run(t, "", python, "python/registry_tour.py", s.bootstrap, urls))
	assert.Equal(t, 10, s.passes().Acked)
}

func TestRegistryWithFranzGo(t *testing.T) {
	t.Parallel()
	s, urls := serveRegistry(t)
	c := must(sr.NewClient(sr.URLs(strings.Split(urls, ",")...)))
	t.Run("languages", func(t *testing.T) { evolveEachLanguage(t, c) })
	t.Run("references and deletion", func(t *testing.T) { referAndDelete(t, c) })
	t.Run("settings", func(t *testing.T) { changeSettings(t, c) })

	// A record outlives the leader that gave it its id, and the next id is a new one.
	ctx, first := bounded(t), must(c.CreateSchema(bounded(t), "orders-value", sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"string"}`}))
	var serde sr.Serde
	serde.Register(first.ID, "", sr.EncodeFn(json.Marshal), sr.DecodeFn(json.Unmarshal))
	kafka := must(kgo.NewClient(kgo.SeedBrokers(s.brokers()...), kgo.ConsumeTopics("orders")))
	defer kafka.Close()
	require.NoError(t, kafka.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: serde.MustEncode("tea")}).FirstErr())
	s.fault("crash", "registry-leader")
	var next int
	require.Eventually(t, func() bool {
		var err error
		next, err = c.RegisterSchema(ctx, "later", sr.Schema{Schema: `"double"`}, -1, -1)
		return err == nil
	}, patience, time.Second)
	assert.Equal(t, first.ID+1, next)
	id, _, err := serde.DecodeID(kafka.PollRecords(ctx, 1).Records()[0].Value)
	require.NoError(t, err)
	assert.Equal(t, first.Schema, must(c.SchemaByID(ctx, id)))
	s.passes()
}

func refusalOf[T any](_ T, err error) (statusAndCode [2]int) {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return [2]int{refusal.StatusCode, refusal.ErrorCode}
	}
	return statusAndCode
}

func evolveEachLanguage(t *testing.T, c *sr.Client) {
	ctx := bounded(t)
	assert.ElementsMatch(t, []sr.SchemaType{sr.TypeAvro, sr.TypeJSON, sr.TypeProtobuf}, must(c.SupportedTypes(ctx)))
	for language, texts := range map[sr.SchemaType][3]string{ // the second may follow the first, and the third may not
		sr.TypeAvro:     {`"int"`, `"long"`, `"string"`},
		sr.TypeJSON:     {`{"type":"integer"}`, `{"type":"number"}`, `{"type":"boolean"}`},
		sr.TypeProtobuf: {`message M { optional int32 a = 1; }`, `message M { optional int64 a = 1; }`, `message M { optional string a = 1; }`},
	} {
		subject := "a/" + language.String()
		schema := func(i int) sr.Schema { return sr.Schema{Type: language, Schema: texts[i]} }
		first, second := must(c.CreateSchema(ctx, subject, schema(0))), must(c.CreateSchema(ctx, subject, schema(1)))
		assert.Equal(t, []int{1, 2, first.ID + 1}, []int{first.Version, second.Version, second.ID})
		assert.Equal(t, [2]int{409, 409}, refusalOf(c.CreateSchema(ctx, subject, schema(2))))
		assert.Equal(t, [2]int{422, 42201}, refusalOf(c.CreateSchema(ctx, subject, sr.Schema{Type: language, Schema: "{"})))
		assert.False(t, must(c.CheckCompatibility(ctx, subject, -1, schema(2))).Is)
		assert.True(t, must(c.CheckCompatibility(ctx, subject, 1, schema(1))).Is)

		assert.Equal(t, first, must(c.LookupSchema(ctx, subject, schema(0))))
		assert.Equal(t, second, must(c.SchemaByVersion(ctx, subject, -1)))
		assert.Equal(t, []sr.SubjectSchema{first, second}, must(c.Schemas(ctx, subject)))
		assert.Equal(t, []int{1, 2}, must(c.SubjectVersions(ctx, subject)))
		assert.Equal(t, first.Schema, must(c.SchemaByGUID(ctx, first.GUID)).Schema)
		assert.Equal(t, first.ID, must(c.SchemaIDsByGUID(ctx, first.GUID))[0].ID)
		assert.Equal(t, first.Schema.Schema, must(c.SchemaTextByID(ctx, first.ID)))
		assert.Equal(t, first.Schema.Schema, must(c.SchemaTextByVersion(ctx, subject, 1)))
		assert.Equal(t, []string{subject}, must(c.SubjectsByID(ctx, first.ID)))
		assert.Equal(t, []sr.SubjectVersion{{Subject: subject, Version: 2}}, must(c.SchemaVersionsByID(ctx, second.ID)))
	}
	assert.Equal(t, []string{"a/AVRO", "a/JSON", "a/PROTOBUF"}, must(c.Subjects(ctx)))
	assert.Len(t, must(c.AllSchemas(ctx)), 6)
	assert.Equal(t, []string{"."}, must(c.Contexts(ctx)))
}

func referAndDelete(t *testing.T, c *sr.Client) {
	ctx := bounded(t)
	must(c.CreateSchema(ctx, "part", sr.Schema{Schema: `{"type":"fixed","name":"Part","size":1}`}))
	whole := must(c.CreateSchema(ctx, "whole", sr.Schema{Schema: `["Part"]`, References: []sr.SchemaReference{{Name: "Part", Subject: "part", Version: 1}}}))
	assert.Equal(t, []sr.SubjectSchema{whole}, must(c.SchemaReferences(ctx, "part", 1)))
	assert.Equal(t, [2]int{422, 42206}, refusalOf(c.DeleteSubject(ctx, "part", sr.SoftDelete)))
	require.NoError(t, c.DeleteSchema(ctx, "whole", 1, sr.SoftDelete))
	assert.Equal(t, whole.Schema, must(c.SchemaByID(ctx, whole.ID)))
	assert.Len(t, must(c.SchemaUsagesByID(sr.WithParams(ctx, sr.ShowDeleted), whole.ID)), 1)
	assert.Equal(t, []int{1}, must(c.DeleteSubject(ctx, "whole", sr.HardDelete)))
	assert.Equal(t, [2]int{404, 40403}, refusalOf(c.SchemaByID(ctx, whole.ID)))
}

func changeSettings(t *testing.T, c *sr.Client) {
	ctx := bounded(t)
	assert.Equal(t, sr.CompatBackward, c.Compatibility(ctx)[0].Level)
	for level := sr.CompatNone; level <= sr.CompatFullTransitive; level++ {
		require.NoError(t, c.SetCompatibility(ctx, sr.SetCompatibility{Level: level}, "imported")[0].Err)
		assert.Equal(t, level, c.Compatibility(ctx, "imported")[0].Level)
	}
	require.NoError(t, c.ResetCompatibility(ctx, "imported")[0].Err)

	require.NoError(t, c.SetMode(ctx, sr.ModeImport, "imported")[0].Err)
	assert.Equal(t, sr.ModeImport, c.Mode(ctx, "imported")[0].Mode)
	imported := must(c.CreateSchemaWithIDAndVersion(ctx, "imported", sr.Schema{Schema: `"float"`}, 500, 7))
	assert.Equal(t, []int{500, 7}, []int{imported.ID, imported.Version})
	require.NoError(t, c.ResetMode(ctx, "imported")[0].Err)
}

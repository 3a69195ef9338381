package registry_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/apipb"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/registry"
)

type row = map[string]any

type order struct {
	Item  string `avro:"item" json:"item"`
	Count int32  `avro:"count" json:"count"`
}

// evolutions have an old schema, a new one that adds the count, one that breaks both, and the bytes of "tea" in the first.
var evolutions = map[registry.Type][4]string{
	registry.Avro: {
		`{"type":"record","name":"Order","fields":[{"name":"item","type":"string"}]}`,
		`{"type":"record","name":"Order","fields":[{"name":"item","type":"string"},{"name":"count","type":"int","default":0}]}`,
		`{"type":"record","name":"Order","fields":[{"name":"item","type":"long"}]}`,
		"\x06tea",
	},
	registry.Protobuf: {
		`syntax = "proto3"; message Order { string item = 1; }`,
		`syntax = "proto3"; message Order { string item = 1; int32 count = 2; }`,
		`syntax = "proto3"; message Order { int64 item = 1; }`,
		"\x00\x0a\x03tea",
	},
	registry.JSONSchema: {
		`{"title":"Order","properties":{"item":{"type":"string"}},"additionalProperties":false}`,
		`{"title":"Order","properties":{"item":{"type":"string"},"count":{"type":"integer","default":0}},"required":["count"],"additionalProperties":false}`,
		`{"title":"Order","properties":{"item":{"type":"integer"}}}`,
		`{"item":"tea"}`,
	},
}

func TestANewReaderReadsOldAndNewRecordsFromATopic(t *testing.T) {
	for kind, texts := range evolutions {
		t.Run(string(kind), func(t *testing.T) {
			visit(t, 1, nil, func(s *site) {
				schema := func(i int) registry.Schema { return registry.Schema{Type: kind, Text: texts[i]} }
				producer := must(client.NewProducer(s.app, config.DefaultProducer()))
				old := must(registry.NewSerde[row](s.client(), schema(0), registry.SerdeOptions{}).Serialize("orders", row{"item": "tea"}))
				assert.Equal(t, "\x00\x00\x00\x00\x01"+texts[3], string(old))
				must(producer.SendAndWait(client.Record{Topic: "orders", Value: old}))
				orders := client.WithSerializers(producer, serde.Bytes{}, registry.NewSerde[order](s.client(), schema(1), registry.SerdeOptions{}))
				must(orders.SendAndWait(client.TypedRecord[[]byte, order]{Topic: "orders", Value: order{"jam", 2}}))
				must(producer.SendAndWait(client.Record{Topic: "orders", Value: []byte("\x00\x00\x00\x00\x09")}))

				_, err := registry.NewSerde[row](s.client(), schema(2), registry.SerdeOptions{}).Serialize("orders", row{"item": 1})
				assert.Equal(t, registry.Incompatible, registry.CodeOf(err), err)
				_, err = registry.NewSerde[row](s.client(), schema(0), registry.SerdeOptions{}).Serialize("orders", row{"item": true})
				assert.ErrorContains(t, err, "does not fit schema 1")

				inbox := client.WithDeserializers(must(client.NewConsumer(s.app, config.DefaultConsumer())),
					serde.Bytes{}, registry.NewSerde[order](s.client(), schema(1), registry.SerdeOptions{}))
				require.NoError(t, inbox.Assign(client.Partition{Topic: "orders"}))
				require.NoError(t, inbox.SeekToBeginning())
				records := must(inbox.Poll(time.Minute))
				require.Len(t, records, 2)
				assert.Equal(t, []order{{"tea", 0}, {"jam", 2}}, []order{records[0].Value, records[1].Value})
				_, err = inbox.Poll(time.Minute)
				assert.ErrorAs(t, err, new(*client.DeserializationError))
				assert.Equal(t, registry.SchemaNotFound, registry.CodeOf(err))

				bare := registry.NewSerde[row](s.client(), registry.Schema{}, registry.SerdeOptions{})
				assert.Equal(t, row{"item": "tea"}, must(bare.Deserialize("orders", old)))
				assert.Equal(t, records[1].ConsumerRecord.Value[:5], must(bare.Serialize("orders", row{"item": "jam", "count": json.Number("2")}))[:5])
			})
		})
	}
}

func TestSubjectsAreNamedAndLookedUpAsAsked(t *testing.T) {
	visit(t, 1, nil, func(s *site) {
		c, schema := s.client(), registry.Schema{Text: `{"type":"record","name":"Order","namespace":"shop","fields":[]}`}
		for _, options := range []registry.SerdeOptions{{Key: true}, {Naming: registry.ByName}, {Naming: registry.ByTopicAndName}, {Key: true, LookupOnly: true}} {
			must(registry.NewSerde[row](c, schema, options).Serialize("t", row{}))
		}
		_, err := registry.NewSerde[row](c, schema, registry.SerdeOptions{LookupOnly: true}).Serialize("t", row{})
		assert.Equal(t, registry.SubjectNotFound, registry.CodeOf(err))
		assert.Equal(t, []string{"shop.Order", "t-key", "t-shop.Order"}, must(c.Subjects()))
		assert.NotEmpty(t, must(c.Obstacles("t-key", named("Other"))))
		assert.Equal(t, []int32{1}, must(c.Versions("t-key")))
	})
}

func TestDataThatIsNotFramedOrARegistryThatIsDown(t *testing.T) {
	visit(t, 1, nil, func(s *site) {
		rows := registry.NewSerde[row](s.client(), registry.Schema{}, registry.SerdeOptions{})
		s.servers[0].process.Kill()
		for data, want := range map[string]error{"": registry.ErrNotFramed, "plain text": registry.ErrNotFramed, "\x00\x00\x00\x00\x01": registry.ErrUnavailable} {
			_, err := rows.Deserialize("t", []byte(data))
			assert.ErrorIs(t, err, want)
		}
		_, err := rows.Deserialize("t", nil)
		assert.ErrorIs(t, err, serde.ErrNull)
	})
}

func TestGeneratedMessagesAndTheirImports(t *testing.T) {
	visit(t, 1, nil, func(s *site) {
		c, method := s.client(), &apipb.Method{Name: "brew"}
		methods := registry.NewSerde[*apipb.Method](c, must(c.ProtobufSchema(apipb.File_google_protobuf_api_proto)), registry.SerdeOptions{})
		data := must(methods.Serialize("t", method))
		assert.Equal(t, "\x00\x00\x00\x00\x01\x02\x02\x0a\x04brew", string(data), "it is the file's second message")
		assert.True(t, proto.Equal(method, must(methods.Deserialize("t", data))))
		_, err := registry.NewSerde[*apipb.Api](c, registry.Schema{}, registry.SerdeOptions{}).Deserialize("t", data)
		assert.ErrorContains(t, err, "its message is Method, not Api")

		var files protoregistry.Files
		require.NoError(t, files.RegisterFile(must(protodesc.NewFile(&descriptorpb.FileDescriptorProto{Name: new("shop/money.proto")}, nil))))
		importer := must(protodesc.NewFile(&descriptorpb.FileDescriptorProto{Name: new("order.proto"), Dependency: []string{"shop/money.proto"}}, &files))
		schema := must(c.ProtobufSchema(importer))
		assert.Equal(t, []registry.Reference{{Name: "shop/money.proto", Subject: "shop/money.proto", Version: 1}}, schema.References)
		must(c.Register("orders", schema))
	})
}

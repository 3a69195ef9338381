package client_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
)

// shouting is a user's own serializer.
type shouting struct{}

var errSilence = errors.New("there is nothing to shout")

func (shouting) Serialize(topic, value string) ([]byte, error) {
	if value == "" {
		return nil, errSilence
	}
	return []byte(strings.ToUpper(topic + ": " + value)), nil
}

func TestTypedRecordsArriveAsTheyWereSent(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		p := client.WithSerializers(f.producer().Producer, serde.Integer[int32]{}, shouting{})
		_, err := p.SendAndWait(client.TypedRecord[int32, string]{Topic: topic, Key: 7, Value: "tea", Timestamp: 42})
		require.NoError(t, err)

		err = p.Send(client.TypedRecord[int32, string]{Topic: topic, Key: 8}, nil)
		require.ErrorIs(t, err, errSilence)
		require.EqualError(t, err, "a record for orders was not written: cannot serialize its value: there is nothing to shout")
		assert.False(t, client.MaybeWritten(err))
		require.NoError(t, p.Flush())

		records, err := client.WithDeserializers(f.consumer().Consumer, serde.Integer[int32]{}, serde.String{}).Poll(time.Second)
		require.NoError(t, err)
		require.Len(t, records, 1)
		assert.EqualValues(t, 7, records[0].Key)
		assert.Equal(t, "ORDERS: TEA", records[0].Value)
		assert.EqualValues(t, 42, records[0].Timestamp)
	})
}

func TestARecordOfTheWrongTypeHoldsThePositionUntilItIsSkipped(t *testing.T) {
	f := newFake(t, 1, 1)
	f.write(0, "1", "2", "three", "4")
	f.run(func() {
		raw := f.consumer()
		c := client.WithDeserializers(raw.Consumer, serde.Bytes{}, serde.JSON[int]{})
		poll := func() (values []int) {
			records, err := c.Poll(time.Second)
			require.NoError(t, err)
			for _, r := range records {
				values = append(values, r.Value)
			}
			return values
		}
		assert.Equal(t, []int{1, 2}, poll())

		var wrong *client.DeserializationError
		for range 2 {
			_, err := c.Poll(time.Second)
			require.ErrorAs(t, err, &wrong)
			require.NotErrorIs(t, err, client.ErrCorrupt)
			assert.Regexp(t, `^cannot read orders-0 at offset 2: cannot deserialize the record's value: .*; seek to offset 3 to skip it$`, err.Error())
			assert.EqualValues(t, 2, raw.position())
		}
		assert.Equal(t, "three", string(wrong.Record.Value))

		require.NoError(t, c.Seek(wrong.Record.Partition, wrong.Record.Offset+1))
		assert.Equal(t, []int{4}, poll())
	})
}

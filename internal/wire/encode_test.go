package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func encodeDirectly(m message) (encoded []byte, sizeMax int) {
	switch m := m.(type) {
	case *kmsg.ProduceRequest:
		return appendProduceRequest(nil, m), produceRequestSize(m)
	case *kmsg.ProduceResponse:
		return appendProduceResponse(nil, m), produceResponseSize(m)
	case *kmsg.FetchRequest:
		return appendFetchRequest(nil, m), fetchRequestSize(m)
	default:
		return appendFetchResponse(nil, m.(*kmsg.FetchResponse)), fetchResponseSize(m.(*kmsg.FetchResponse))
	}
}

func TestDirectPathWritesWhatKmsgWrites(t *testing.T) {
	for _, generate := range []func(*rapid.T) message{drawProduceRequest, drawProduceResponse, drawFetchRequest, drawFetchResponse} {
		direct := 0
		rapid.Check(t, func(t *rapid.T) {
			m := generate(t)
			if encoded, sizeMax := encodeDirectly(m); encoded != nil && isDirect(m.Key(), m.GetVersion()) {
				direct++
				require.Equal(t, m.AppendTo(nil), encoded)
				require.Less(t, len(encoded), sizeMax)
			}
		})
		require.Positive(t, direct)
	}
}

func TestLengthsOfEveryWidthAreWrittenAsKmsgDoes(t *testing.T) {
	for _, size := range []int{0, 126, 127, 128, 16382, 16383, 16384} {
		request := &kmsg.ProduceRequest{Version: 13, Topics: []kmsg.ProduceRequestTopic{{
			Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, size)}},
		}}}
		require.Equal(t, request.AppendTo(nil), appendProduceRequest(nil, request))
	}
}

package bridge

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFrameIsGivenRoomOnlyAsItArrives(t *testing.T) {
	const sizeMax = 100 << 20
	read := func(promised int, body []byte) (frame []byte, held int, err error) {
		b := New(Options{RequestSizeMax: sizeMax})
		l := &link{bridge: b}
		b.links[l] = 0
		frame, err = l.readFrame(bufio.NewReader(bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(promised)), body...))))
		return frame, b.held, err
	}
	for _, size := range []int{1, pieceSizeMax - sizeBytes, pieceSizeMax, 2*pieceSizeMax - sizeBytes, 2<<20 + 1} {
		body := bytes.Repeat([]byte("seven b"), size)[:size]
		frame, held, err := read(size, body)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(body, frame[sizeBytes:]), size)
		assert.Equal(t, len(frame), held)

		_, held, err = read(sizeMax, body)
		require.Error(t, err)
		assert.LessOrEqual(t, held, sizeBytes+size+pieceSizeMax)
	}
}

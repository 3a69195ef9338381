package live_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kafsim/kafsim/checker/jsonl"
	"github.com/kafsim/kafsim/checker/stored"
	"github.com/kafsim/kafsim/workloads/live"
)

func TestTheHistoryOfADeletedTopicCanBeStoredAndCheckedAgain(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	c.produce(c.client(), "deleted")
	_, err := kadm.NewClient(c.client()).DeleteTopic(c.context(), "orders")
	require.NoError(t, err)

	var written bytes.Buffer
	require.NoError(t, jsonl.Write(&written, c.passes().History, nil))
	file, err := stored.Read(&written)
	require.NoError(t, err)
	assert.Empty(t, file.Check().Findings)
}

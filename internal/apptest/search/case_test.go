package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACaseNeedsItsTest(t *testing.T) {
	assert.True(t, hasTest(t.Name()+"/subtest"))
	assert.False(t, hasTest("TestACaseNeeds"))
}

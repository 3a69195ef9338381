package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMembersShareATopicAndHandItOver(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		first := s.join()
		first.reads(s.sell(0, 1, 2, 3, 3)...)
		require.NoError(t, first.commit())
		assert.Equal(t, []int64{1, 1, 1, 2}, s.committed())

		second := s.join()
		s.share([]*member{first, second}, 2, 2)
		assert.Positive(t, second.GroupMetadata().Generation)
		first.leave()
		s.share([]*member{second}, 4)
		second.reads(s.sell(0, 1, 2, 3)...)
		assert.Empty(t, first.values)
	})
}

func TestOffsetsAndMembersOutliveTheirCoordinator(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, s *shop) {
		m := s.join()
		m.reads(s.sell(0, 1)...)
		require.NoError(t, m.commit())
		coordinator, err := s.GroupCoordinator(groupID)
		require.NoError(t, err)
		s.nodes[coordinator-1].Crash()

		assert.Equal(t, []int64{1, 1, 0, 0}, s.committed())
		m.reads(s.sell(2)...)
		require.NoError(t, m.commit())
		assert.Equal(t, []int64{1, 1, 1, 0}, s.committed())
		assert.Equal(t, []string{"assigned 4"}, m.heard)
	})
}

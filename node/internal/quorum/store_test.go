package quorum

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/sim"
)

const logPath = "quorum/raft.log"

func reopen(t *testing.T, content []byte) (*store, error) {
	machine := sim.NewWorld(1).NewMachine("m", "")
	fs := disk.New(machine, "metadata", disk.SSD()).Mount(machine.Start("p"))
	require.NoError(t, fs.ReplaceFile(logPath, content))
	return openStore(fs, logPath, &raftpb.ConfState{Voters: []uint64{1}})
}

func save(t *testing.T, s *store, term, index uint64) (content []byte) {
	s.state = &raftpb.HardState{Term: &term, Commit: new(index - 1)}
	require.NoError(t, s.save(&raft.Ready{Entries: []*raftpb.Entry{{Term: &term, Index: &index, Data: []byte("record")}}}))
	content, err := s.file.Bytes()
	require.NoError(t, err)
	return content
}

func TestATornTailIsCutButSyncedDamageIsAnError(t *testing.T) {
	s, err := reopen(t, nil)
	require.NoError(t, err)
	synced := len(save(t, s, 1, 1))
	require.NoError(t, s.seal())
	content := save(t, s, 1, 2)

	for position := range content {
		damaged := slices.Clone(content)
		damaged[position] ^= 4
		s, err := reopen(t, damaged)
		if position < synced {
			require.ErrorContains(t, err, "had been synced")
			continue
		}
		require.NoError(t, err)
		assert.EqualValues(t, 1, s.lastIndex())

		s, err = reopen(t, content[:position])
		require.NoError(t, err)
		s, err = reopen(t, save(t, s, 2, 2))
		require.NoError(t, err)
		assert.EqualValues(t, 2, s.lastIndex(), "it grows again after the cut")
	}
}

func TestALaterTermOverwritesAndASnapshotKeepsTheRest(t *testing.T) {
	s, err := reopen(t, nil)
	require.NoError(t, err)
	save(t, s, 1, 1)
	save(t, s, 1, 2)
	save(t, s, 1, 3)
	require.NoError(t, s.compact(1, []byte("state")))

	s, err = reopen(t, save(t, s, 2, 3))

	require.NoError(t, err)
	snapshot, err := s.Snapshot()
	require.NoError(t, err)
	assert.Equal(t, "state", string(snapshot.Data))
	assert.Equal(t, []uint64{1}, snapshot.Metadata.ConfState.Voters)
	entries, err := s.Entries(2, 4, 1<<20)
	require.NoError(t, err)
	assert.Equal(t, []uint64{1, 2}, []uint64{entries[0].GetTerm(), entries[1].GetTerm()})
}

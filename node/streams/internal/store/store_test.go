package store_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/node/streams/internal/store"
	"github.com/kafsim/kafsim/sim"
)

const path = "task/store"

type content struct {
	values map[string]string
	clock  int64
}

func contentOf(view store.View) content {
	c := content{map[string]string{}, view.Clock()}
	for key, entry := range view.From(nil) {
		c.values[key] = string(entry.Value)
	}
	return c
}

func (c content) clone() content { return content{maps.Clone(c.values), c.clock} }

func mount() *disk.FS {
	machine := sim.NewWorld(1).NewMachine("machine", "rack")
	return disk.New(machine, "state", disk.SSD()).Mount(machine.Start("process"))
}

func open(t require.TestingT, files *disk.FS) *store.Store {
	s, err := store.Open(files, path)
	require.NoError(t, err)
	return s
}

func TestAStoreOpensAsOfSomeCommitWhateverBefallsItsFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files, now := mount(), content{values: map[string]string{}}
		s, commits := open(t, files), []content{now.clone()} // by position
		damage := func(t *rapid.T, spoil func(data []byte, at int) []byte) {
			data, err := files.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, files.ReplaceFile(path, spoil(slices.Clone(data), rapid.IntRange(0, len(data)-1).Draw(t, "at"))))
			s = open(t, files)
			commits = commits[:s.Position()+1]
			now = commits[s.Position()].clone()
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				key, at := rapid.StringMatching("[ab]{0,2}").Draw(t, "key"), rapid.Int64Range(0, 99).Draw(t, "time")
				entry := store.Entry{Timestamp: at}
				delete(now.values, key)
				if size := rapid.SampledFrom([]int{-1, 0, 1, 20_000}).Draw(t, "size"); size >= 0 {
					now.values[key] = strings.Repeat("x", size)
					entry.Value = []byte(now.values[key])
				}
				s.Put([]byte(key), entry)
				now.clock = max(now.clock, at)
			},
			"commit": func(t *rapid.T) {
				require.NoError(t, s.Commit(int64(len(commits))))
				commits = append(commits, now.clone())
				require.Equal(t, now, contentOf(open(t, files).View))
			},
			"roll back": func(*rapid.T) {
				s.Rollback()
				now = commits[len(commits)-1].clone()
			},
			"tear": func(t *rapid.T) { damage(t, func(data []byte, at int) []byte { return data[:at] }) },
			"rot":  func(t *rapid.T) { damage(t, func(data []byte, at int) []byte { data[at] ^= 1; return data }) },
			"": func(t *rapid.T) {
				require.Equal(t, now, contentOf(s.View))
				require.Equal(t, commits[len(commits)-1], contentOf(s.Committed()))
			},
		})
	})
}

func TestAFileStaysInProportionToItsStore(t *testing.T) {
	files := mount()
	s := open(t, files)
	for position := range int64(10_000) {
		s.Put([]byte("key"), store.Entry{Value: []byte("value"), Timestamp: position})
		require.NoError(t, s.Commit(position+1))
	}
	data, err := files.ReadFile(path)
	require.NoError(t, err)
	assert.Less(t, len(data), 20_000)
	assert.EqualValues(t, 10_000, open(t, files).Position())

	require.NoError(t, s.Wipe())
	assert.Equal(t, content{values: map[string]string{}}, contentOf(open(t, files).View))
}

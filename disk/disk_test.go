package disk_test

import (
	"bytes"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/sim"
)

type bench struct {
	*sim.World
	t       require.TestingT
	machine *sim.Machine
	disk    *disk.Disk
	process *sim.Process
	fs      *disk.FS
}

func newBench(t require.TestingT, seed uint64, profile disk.Profile) *bench {
	b := &bench{World: sim.NewWorld(seed), t: t}
	b.machine = b.NewMachine("machine", "")
	b.disk = disk.New(b.machine, "data", profile)
	b.start()
	return b
}

func (b *bench) start() {
	b.process = b.machine.Start("process")
	b.fs = b.disk.Mount(b.process)
}

func (b *bench) cyclePower() {
	b.machine.PowerOff()
	b.machine.PowerOn()
	b.start()
}

func (b *bench) write(path string, data []byte) *disk.File {
	file, err := b.fs.Open(path)
	require.NoError(b.t, err)
	require.NoError(b.t, file.Append(data))
	return file
}

// read returns nil for a missing file.
func (b *bench) read(path string) []byte {
	if !b.fs.Exists(path) {
		return nil
	}
	data, err := b.fs.ReadFile(path)
	require.NoError(b.t, err)
	return data
}

func TestSyncedBytesSurviveAndNothingIsInvented(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t, rapid.Uint64().Draw(t, "seed"), disk.SSD())
		file, random := b.write("log", nil), b.Rand("content")
		var content []byte
		var states [][]byte // all that the file held since the last power loss
		var lent, copies [][]byte
		safe, cuts := 0, []int{}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				data := make([]byte, rapid.IntRange(1, 9000).Draw(t, "size"))
				random.Fill(data)
				require.NoError(t, file.Append(data))
				content = slices.Concat(content, data)
			},
			"truncate": func(t *rapid.T) {
				content = content[:rapid.IntRange(0, len(content)).Draw(t, "size")]
				require.NoError(t, file.Truncate(len(content)))
				safe, cuts = min(safe, len(content)), append(cuts, len(content))
			},
			"sync": func(*rapid.T) {
				size, since := len(content), len(cuts)
				file.Sync()
				b.fs.AfterSync(func() { safe = slices.Min(append([]int{size}, cuts[since:]...)) })
			},
			"wait": func(t *rapid.T) {
				b.RunFor(rapid.SampledFrom([]time.Duration{500 * time.Microsecond, time.Second, 20 * time.Second}).Draw(t, "time"))
			},
			"lose power": func(t *rapid.T) {
				b.cyclePower()
				survived := b.read("log")
				require.True(t, bytes.HasPrefix(survived, content[:safe]), "synced bytes were hurt")
				for i, got := range survived {
					if got != 0 && !slices.ContainsFunc(states, func(state []byte) bool { return i < len(state) && state[i] == got }) {
						t.Fatalf("byte %d was never written", i)
					}
				}
				file, content, safe, states = b.write("log", nil), survived, len(survived), nil
			},
			"": func(t *rapid.T) {
				now := b.read("log")
				require.True(t, bytes.Equal(content, now))
				require.Equal(t, int64(len(content)), b.disk.Used())
				states, lent, copies = append(states, content), append(lent, now), append(copies, slices.Clone(now))
			},
		})
		require.True(t, slices.EqualFunc(lent, copies, bytes.Equal), "bytes that were read changed afterwards")
	})
}

func TestPowerLossKeepsDropsAndTearsUnsyncedData(t *testing.T) {
	written, outcomes := bytes.Repeat([]byte{7}, 20_000), map[string]bool{}
	for seed := range uint64(100) {
		b := newBench(t, seed, disk.SSD())
		b.write("log", written)
		b.cyclePower()
		switch survived := b.read("log"); {
		case !b.fs.Exists("log"):
			outcomes["never created"] = true
		case len(survived) == 0:
			outcomes["dropped"] = true
		case len(survived) < len(written):
			outcomes["cut short"] = true
		case bytes.Equal(survived, written):
			outcomes["kept"] = true
		default:
			outcomes["with holes"] = true
		}
	}
	require.Len(t, outcomes, 5, "%v", outcomes)
}

func TestKernelWritesOldDataBack(t *testing.T) {
	for seed := range uint64(20) {
		b := newBench(t, seed, disk.SSD())
		b.write("log", []byte("old"))
		b.RunFor(36 * time.Second)
		b.write("log", []byte("new"))
		b.cyclePower()
		require.Equal(t, "old", string(b.read("log")[:3]))
	}
}

func TestCrashKeepsTheCacheAndDisarmsTheProcess(t *testing.T) {
	b := newBench(t, 1, disk.SSD())
	file := b.write("topic/log", []byte("unsynced"))
	b.process.Kill()
	require.ErrorIs(t, file.Append([]byte("!")), fs.ErrClosed)
	b.start()
	require.Equal(t, "unsynced", string(b.read("topic/log")))
	require.Equal(t, []string{"topic"}, b.fs.Directories())
}

func TestReplacedFileIsOldOrNewButWhole(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(20) {
		b := newBench(t, seed, disk.SSD())
		require.NoError(t, b.fs.ReplaceFile("checkpoint", []byte("old")))
		b.RunFor(time.Second)
		require.NoError(t, b.fs.ReplaceFile("checkpoint", []byte("new")))
		b.cyclePower()
		seen[string(b.read("checkpoint"))] = true
	}
	require.Equal(t, map[string]bool{"old": true, "new": true}, seen)
}

func TestRenameIsAtomicAndDurableOnceSynced(t *testing.T) {
	undone := 0
	for seed := range uint64(40) {
		b, synced := newBench(t, seed, disk.SSD()), seed%2 == 0
		b.write("from", []byte("data")).Sync()
		b.RunFor(time.Second)
		require.NoError(t, b.fs.Rename("from", "to"))
		if synced {
			b.fs.SyncNames()
		}
		b.RunFor(time.Second)
		b.cyclePower()
		require.Len(t, b.fs.Files(""), 1)
		if b.fs.Exists("from") {
			require.False(t, synced)
			undone++
		}
	}
	require.Positive(t, undone)
}

func TestDirSyncUndoesNoRemoval(t *testing.T) {
	for seed := range uint64(20) {
		b := newBench(t, seed, disk.Profile{DirSync: true})
		b.write("file", []byte("data")).Sync()
		b.RunFor(time.Second)
		require.NoError(t, b.fs.Remove("file"))
		b.cyclePower()
		require.Empty(t, b.fs.Files(""))
	}
}

func TestStallHoldsSyncsAndWaiters(t *testing.T) {
	b := newBench(t, 1, disk.SSD())
	var done []string
	end := b.disk.Stall()
	b.write("log", []byte("data")).Sync()
	b.fs.AfterSync(func() { done = append(done, "sync") })
	b.fs.WhenReady(func() { done = append(done, "ready") })
	b.RunFor(time.Minute)
	require.Empty(t, done)
	end()
	b.RunFor(time.Second)
	require.ElementsMatch(t, []string{"sync", "ready"}, done)
}

func TestErrorsAndCapacity(t *testing.T) {
	b := newBench(t, 1, disk.Profile{Capacity: 5})
	file := b.write("log", []byte("data"))
	require.ErrorIs(t, file.Append([]byte("more")), disk.ErrFull)

	end := b.disk.Fill()
	require.ErrorIs(t, file.Append([]byte("!")), disk.ErrFull)
	end()
	end = b.disk.Fail()
	_, err := file.Bytes()
	require.ErrorIs(t, err, disk.ErrIO)
	end()
	require.NoError(t, file.Append([]byte("!")))
	require.Equal(t, "data!", string(b.read("log")))
}

func TestRotFlipsOneBitInACopy(t *testing.T) {
	b := newBench(t, 1, disk.SSD())
	b.write("log", make([]byte, 100))
	before := b.read("log")
	path, ok := b.disk.Rot(b.Rand("rot"))
	require.True(t, ok)
	require.Equal(t, "log", path)
	require.Equal(t, 100, bytes.Count(before, []byte{0}))
	require.Equal(t, 99, bytes.Count(b.read("log"), []byte{0}))

	b.disk.Replace()
	_, ok = b.disk.Rot(b.Rand("rot"))
	require.False(t, ok)
}

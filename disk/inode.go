package disk

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/sim"
)

const (
	pageSize   = 4096
	sectorSize = 512

	// writebackAge is Linux's vm.dirty_expire_centisecs plus one period of its flusher.
	writebackAge = 35 * time.Second
	// writebackGrain bounds how many snapshots a file keeps for writeback.
	writebackGrain = 5 * time.Second
)

// inode is a file's content, in the cache and on the device. Bytes that were
// once visible in data are never overwritten, so slices of it can be shared.
type inode struct {
	data    []byte // what readers see
	durable []byte // what a power loss cannot take
	intact  int    // data and durable agree below this
	queued  int    // data below this is durable or in a queued sync
	linked  bool

	version        uint64 // counts writes
	durableVersion uint64
	cuts           []cut       // truncations since the durable version
	aging          []agingData // unsynced states, oldest first
}

// snapshot is a file's content at one version.
type snapshot struct {
	data    []byte
	version uint64
}

type cut struct {
	version uint64
	size    int
}

// agingData stands for the writes of one writebackGrain.
type agingData struct {
	since   time.Duration
	content snapshot // after the last of those writes; set when the grain is over
}

func (n *inode) snapshot() snapshot { return snapshot{slices.Clip(n.data), n.version} }

// noteWrite comes before every change of data.
func (n *inode) noteWrite(now time.Duration) {
	if len(n.aging) == 0 || now-n.aging[len(n.aging)-1].since >= writebackGrain {
		n.writeBack(now)
		n.aging = append(n.aging, agingData{since: now})
	}
	n.version++
}

// writeBack does, after the fact, what the kernel's flusher has done by now.
func (n *inode) writeBack(now time.Duration) {
	if len(n.aging) > 0 {
		n.aging[len(n.aging)-1].content = n.snapshot()
	}
	for len(n.aging) > 0 && now-n.aging[0].since >= writebackAge {
		n.persist(n.aging[0].content)
		n.aging = slices.Delete(n.aging, 0, 1)
	}
}

// grow moves the data to an array with more room. The snapshots of it move
// along, or they would keep the old array alive.
func (n *inode) grow(room int) {
	old := n.data
	n.data = make([]byte, len(old), len(old)+room) // unlike append, it leaves fresh pages untouched
	copy(n.data, old)
	follow := func(content *[]byte) {
		if size := len(*content); size > 0 && size <= len(old) && &(*content)[0] == &old[0] {
			*content = n.data[:size:size]
		}
	}
	follow(&n.durable)
	for i := range n.aging {
		follow(&n.aging[i].content.data)
	}
}

func (n *inode) truncate(size int) {
	n.data = n.data[:size:size] // the next append copies, and leaves readers' bytes alone
	n.intact, n.queued = min(n.intact, size), min(n.queued, size)
	n.cuts = append(n.cuts, cut{n.version, size})
}

// claimUnsynced returns how many bytes a new sync has to write.
func (n *inode) claimUnsynced() int {
	bytes := len(n.data) - n.queued
	n.queued = len(n.data)
	return bytes
}

func (n *inode) persist(content snapshot) {
	if content.version <= n.durableVersion {
		return
	}
	n.durable, n.durableVersion = content.data, content.version
	n.cuts = slices.DeleteFunc(n.cuts, func(c cut) bool { return c.version <= content.version })
	n.intact = len(n.durable)
	for _, later := range n.cuts {
		n.intact = min(n.intact, later.size)
	}
	n.queued = max(n.queued, n.intact)
}

// losePower replaces the cached content with what the device holds.
func (n *inode) losePower(now time.Duration, random *sim.Rand) {
	n.writeBack(now)
	if n.version != n.durableVersion {
		n.data = n.survivingData(random)
	}
	*n = inode{data: n.data, durable: n.data, intact: len(n.data), queued: len(n.data), linked: n.linked}
}

func (n *inode) survivingData(random *sim.Rand) []byte {
	switch outcome := random.Int(100); {
	case outcome < 25: // nothing reached the device, not even a truncation
		return n.durable
	case outcome < 40:
		return slices.Clip(n.data)
	case outcome < 75: // pages went out in order, and the last one in part
		size := n.intact + random.Int(len(n.data)-n.intact+1)
		return slices.Clip(n.data[:max(n.intact, size-size%sectorSize)])
	default: // the size was recorded, but pages went out in any order
		data := slices.Clone(n.data)
		for page := n.intact - n.intact%pageSize; page < len(data); page += pageSize {
			if random.Percent(50) {
				written := random.Int(pageSize/sectorSize) * sectorSize
				clear(data[min(max(page+written, n.intact), len(data)):min(page+pageSize, len(data))])
			}
		}
		return slices.Clip(data)
	}
}

// rot flips one bit, in a copy, so that bytes already read stay as they were.
func (n *inode) rot(position int, bit uint) {
	flipped := func(data []byte) []byte {
		data = slices.Clip(slices.Clone(data))
		if position < len(data) {
			data[position] ^= 1 << bit
		}
		return data
	}
	n.data, n.durable = flipped(n.data), flipped(n.durable)
	for i := range n.aging {
		n.aging[i].content.data = flipped(n.aging[i].content.data)
	}
}

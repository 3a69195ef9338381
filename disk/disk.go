// Package disk simulates a disk with a journalling file system and a page cache.
//
// Writes land in the cache at once and survive a process crash. They are safe
// from a power loss only after a sync, or after the kernel has written them
// back by itself. At a power loss each unsynced page is kept, dropped or torn,
// and the latest unsynced creates, renames and removals may be undone. Synced
// bytes are never hurt, except by bit rot or by replacing the disk. A disk can
// also stall, return I/O errors and fill up.
package disk

import (
	"errors"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// The errors of a disk. They are wrapped in an fs.PathError, as is fs.ErrNotExist.
var (
	ErrIO   = errors.New("input/output error")
	ErrFull = errors.New("no space left on device")
)

// Profile is a disk's hardware.
type Profile struct {
	SyncLatency sim.Latency
	Bandwidth   sim.Bandwidth
	Capacity    int64 // bytes; zero means no limit
	// DirSync is the mount option: creates, renames and removals are safe at once. So a removed file takes no more memory.
	DirSync bool
}

// SSD is a cloud server's local solid-state disk.
func SSD() Profile {
	return Profile{
		SyncLatency: sim.Latency{Base: 400 * time.Microsecond, Jitter: 400 * time.Microsecond, Tail: 2 * time.Millisecond},
		Bandwidth:   500 << 20,
	}
}

// Disk is the device. Processes reach it through Mount; its other methods are faults.
type Disk struct {
	world   *sim.World
	profile Profile
	place   uint64
	timing  *sim.Rand
	damage  *sim.Rand

	directories map[string]map[string]*inode
	journal     []journalEntry // changes of names that a power loss may undo, oldest first
	journaled   uint64         // how many changes there have ever been
	used        int64

	syncs     []pendingSync // served in order
	syncTimer *sim.Timer
	busyUntil time.Duration

	stalls   int
	stalled  []*sim.Timer // processes that wait for the stall to end
	failures int
	fills    int
}

// New attaches an empty disk to a machine. The name tells it from the machine's other disks.
func New(machine *sim.Machine, name string, profile Profile) *Disk {
	name = machine.Name() + "/disk/" + name
	world := machine.World()
	d := &Disk{
		world:       world,
		profile:     profile,
		place:       sim.Place(name),
		timing:      world.Rand(name + "/timing"),
		damage:      world.Rand(name + "/damage"),
		directories: map[string]map[string]*inode{},
	}
	d.syncTimer = world.NewTimer(d.finishSyncs)
	machine.OnPower(func(on bool) {
		if !on {
			d.losePower()
		}
	})
	return d
}

// Used is the size of all files together.
func (d *Disk) Used() int64 { return d.used }

// admit says whether the disk takes that many more bytes now.
func (d *Disk) admit(bytes int) error {
	switch {
	case d.failures > 0:
		return ErrIO
	case bytes > 0 && (d.fills > 0 || d.profile.Capacity > 0 && d.used+int64(bytes) > d.profile.Capacity):
		return ErrFull
	default:
		return nil
	}
}

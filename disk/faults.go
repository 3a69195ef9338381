package disk

import (
	"slices"

	"github.com/kafsim/kafsim/sim"
)

// Stall makes the disk hang until end is called: syncs do not finish and
// FS.Ready is false.
func (d *Disk) Stall() (end func()) {
	d.stalls++
	return func() {
		if d.stalls--; d.stalls > 0 {
			return
		}
		for _, waiter := range d.stalled {
			waiter.Reset(0)
		}
		d.stalled = nil
		d.scheduleSyncs()
	}
}

// Fail makes every read and write return ErrIO until end is called.
func (d *Disk) Fail() (end func()) {
	d.failures++
	return func() { d.failures-- }
}

// Fill makes every write return ErrFull until end is called.
func (d *Disk) Fill() (end func()) {
	d.fills++
	return func() { d.fills-- }
}

// Replace swaps the disk for an empty one. No living process may have it mounted.
func (d *Disk) Replace() {
	clear(d.directories)
	d.journal, d.syncs, d.used = nil, nil, 0
}

// Rot flips one random bit, every stored byte being equally likely, and returns
// the path of the file it hit. It reports false if the disk is empty.
func (d *Disk) Rot(random *sim.Rand) (path string, ok bool) {
	if d.used == 0 {
		return "", false
	}
	files := d.allFiles()
	position := random.Int(int(d.used))
	victim := files[slices.IndexFunc(files, func(file binding) bool {
		if position < len(file.node.data) {
			return true
		}
		position -= len(file.node.data)
		return false
	})]
	victim.node.rot(position, uint(random.Int(8)))
	return victim.path, true
}

func (d *Disk) losePower() {
	d.syncs = nil
	d.undoUnsyncedNames()
	d.used = 0
	for _, file := range d.allFiles() {
		file.node.losePower(d.world.Now(), d.damage)
		d.resized(file.node, len(file.node.data))
	}
}

package disk

import (
	"maps"
	"slices"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// journalCommitAge is ext4's commit interval.
const journalCommitAge = 5 * time.Second

// binding gives a path to a file, or with a nil node takes it away.
type binding struct {
	path string
	node *inode
}

// journalEntry is one atomic change of names. Changes reach the device in order.
type journalEntry struct {
	number uint64
	time   time.Duration
	undo   []binding
}

func (d *Disk) lookup(path string) *inode {
	directory, name := split(path)
	return d.directories[directory][name]
}

func (d *Disk) changeNames(bindings ...binding) {
	d.commitAgedNames()
	d.journaled++
	entry := journalEntry{number: d.journaled, time: d.world.Now()}
	for _, b := range bindings {
		entry.undo = append(entry.undo, binding{b.path, d.lookup(b.path)})
		d.bind(b)
		d.world.Trace(d.place^sim.Place(b.path), nil)
	}
	if !d.profile.DirSync {
		d.journal = append(d.journal, entry)
	}
}

func (d *Disk) bind(b binding) {
	directory, name := split(b.path)
	files := d.directories[directory]
	if old := files[name]; old != nil {
		d.resized(old, -len(old.data))
		old.linked = false
		delete(files, name)
	}
	if b.node == nil {
		if len(files) == 0 {
			delete(d.directories, directory)
		}
		return
	}
	if files == nil {
		files = map[string]*inode{}
		d.directories[directory] = files
	}
	files[name] = b.node
	b.node.linked = true
	d.resized(b.node, len(b.node.data))
}

func (d *Disk) resized(node *inode, change int) {
	if node.linked {
		d.used += int64(change)
	}
}

func (d *Disk) commitNames(upTo uint64) {
	d.commitNamesWhile(func(entry journalEntry) bool { return entry.number <= upTo })
}

func (d *Disk) commitAgedNames() {
	d.commitNamesWhile(func(entry journalEntry) bool { return d.world.Now()-entry.time >= journalCommitAge })
}

func (d *Disk) commitNamesWhile(committed func(journalEntry) bool) {
	for len(d.journal) > 0 && committed(d.journal[0]) {
		d.journal[0] = journalEntry{}
		d.journal = d.journal[1:]
	}
}

// undoUnsyncedNames forgets a random number of the latest changes.
func (d *Disk) undoUnsyncedNames() {
	d.commitAgedNames()
	kept := d.damage.Int(len(d.journal) + 1)
	for _, entry := range slices.Backward(d.journal[kept:]) {
		for _, b := range slices.Backward(entry.undo) {
			d.bind(b)
		}
	}
	d.journal = nil
}

// allFiles lists every file in the order of its path.
func (d *Disk) allFiles() []binding {
	var all []binding
	for _, directory := range slices.Sorted(maps.Keys(d.directories)) {
		files := d.directories[directory]
		for _, name := range slices.Sorted(maps.Keys(files)) {
			all = append(all, binding{join(directory, name), files[name]})
		}
	}
	return all
}

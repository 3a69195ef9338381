package disk

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/sim"
)

// FS is one process's view of a disk. Paths are relative and use slashes. A
// directory exists while it holds a file. Once the process is dead, every call
// fails or does nothing.
//
// No call blocks. Code that would block on fsync calls Sync and continues in
// AfterSync; code that would block on a stalled disk asks Ready first.
type FS struct {
	disk    *Disk
	process *sim.Process
}

// Mount opens the disk for a process on its machine.
func (d *Disk) Mount(process *sim.Process) *FS { return &FS{disk: d, process: process} }

// Open opens a file, and creates it if it is missing.
func (f *FS) Open(path string) (*File, error) {
	if err := f.admit("open", path, 0); err != nil {
		return nil, err
	}
	node := f.disk.lookup(path)
	if node == nil {
		node = &inode{}
		f.disk.changeNames(binding{path, node})
	}
	return &File{fs: f, path: path, place: f.disk.place + sim.Place(path), node: node}, nil
}

// Exists reports whether there is such a file.
func (f *FS) Exists(path string) bool { return f.disk.lookup(path) != nil }

// ReadFile returns a file's content, which the caller must not modify.
func (f *FS) ReadFile(path string) ([]byte, error) {
	node, err := f.find("read", path)
	if err != nil {
		return nil, err
	}
	return slices.Clip(node.data), nil
}

// ReplaceFile does what writing a temporary file, syncing it and renaming it
// does: the new content shows at once, and a power loss before the queued sync
// ends leaves the old content or the new, whole. It takes ownership of data.
func (f *FS) ReplaceFile(path string, data []byte) error {
	if err := f.admit("replace", path, len(data)); err != nil {
		return err
	}
	f.disk.world.Trace(f.disk.place+sim.Place(path), data)
	data = slices.Clip(data)
	f.disk.changeNames(binding{path, &inode{data: data, durable: data, intact: len(data)}})
	f.disk.queueSync(pendingSync{}, len(data))
	return nil
}

// Rename moves a file, in place of any file at the new path.
func (f *FS) Rename(from, to string) error {
	node, err := f.find("rename", from)
	if err == nil {
		f.disk.changeNames(binding{from, nil}, binding{to, node})
	}
	return err
}

// Remove deletes a file, if there is one.
func (f *FS) Remove(path string) error {
	err := f.admit("remove", path, 0)
	if err == nil && f.Exists(path) {
		f.disk.changeNames(binding{path, nil})
	}
	return err
}

// RemoveDirectory deletes all files of a directory in one step, as renaming it away would.
func (f *FS) RemoveDirectory(directory string) error {
	if err := f.admit("remove", directory, 0); err != nil {
		return err
	}
	var removals []binding
	for _, name := range f.Files(directory) {
		removals = append(removals, binding{join(directory, name), nil})
	}
	f.disk.changeNames(removals...)
	return nil
}

// Files lists the names of a directory's files in order. The root is "".
func (f *FS) Files(directory string) []string {
	return slices.Sorted(maps.Keys(f.disk.directories[directory]))
}

// Directories lists the paths of all directories but the root, in order.
func (f *FS) Directories() []string {
	paths := slices.Sorted(maps.Keys(f.disk.directories))
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// SyncNames queues a sync of the creates, renames and removals so far. Syncing
// any file does that too.
func (f *FS) SyncNames() {
	if f.process.Alive() {
		f.disk.queueSync(pendingSync{}, 0)
	}
}

// AfterSync runs next, as an event of its own, when every sync queued so far has ended.
func (f *FS) AfterSync(next func()) { f.disk.afterSyncs(f.process.NewTimer(next)) }

// Ready reports whether I/O would go through now, rather than hang on a stalled disk.
func (f *FS) Ready() bool { return f.disk.stalls == 0 }

// WhenReady runs next at once if the disk is Ready, and otherwise when the stall ends.
func (f *FS) WhenReady(next func()) {
	if f.Ready() {
		next()
		return
	}
	f.disk.stalled = append(f.disk.stalled, f.process.NewTimer(next))
}

func (f *FS) admit(operation, path string, bytes int) error {
	err := f.disk.admit(bytes)
	if !f.process.Alive() {
		err = fs.ErrClosed
	}
	if err != nil {
		return &fs.PathError{Op: operation, Path: path, Err: err}
	}
	return nil
}

func (f *FS) find(operation, path string) (*inode, error) {
	if err := f.admit(operation, path, 0); err != nil {
		return nil, err
	}
	node := f.disk.lookup(path)
	if node == nil {
		return nil, &fs.PathError{Op: operation, Path: path, Err: fs.ErrNotExist}
	}
	return node, nil
}

func split(path string) (directory, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

func join(directory, name string) string {
	if directory == "" {
		return name
	}
	return directory + "/" + name
}

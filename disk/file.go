package disk

import (
	"slices"

	"github.com/kafsim/kafsim/sim"
)

const (
	roomMin         = 64
	doublingSizeMax = 1 << 20
)

// File is an open file. It grows at its end and shrinks from its end, which is
// all that a log needs. It stays open through a rename and needs no closing.
type File struct {
	fs    *FS
	path  string
	place uint64
	node  *inode
}

// Size is the file's length in bytes.
func (f *File) Size() int { return len(f.node.data) }

// Bytes returns the whole content without copying. Nothing that later happens
// to the file changes those bytes, and the caller must not either.
func (f *File) Bytes() ([]byte, error) {
	if err := f.fs.admit("read", f.path, 0); err != nil {
		return nil, err
	}
	return slices.Clip(f.node.data), nil
}

// Append copies the parts to the end of the file: all of them, or on an error none.
func (f *File) Append(parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if err := f.fs.admit("write", f.path, size); err != nil {
		return err
	}
	disk, node, start := f.fs.disk, f.node, f.Size()
	node.noteWrite(disk.world.Now())
	if cap(node.data)-start < size {
		// Doubling saves copies while a file is small, and would waste memory once it is not.
		node.grow(max(size, roomMin, min(start, doublingSizeMax), start/4))
	}
	for _, part := range parts {
		node.data = append(node.data, part...)
	}
	disk.resized(node, size)
	disk.world.Trace(f.place, node.data[start:])
	return nil
}

// Truncate cuts the file to a size no greater than it has.
func (f *File) Truncate(size int) error {
	sim.Assert(0 <= size && size <= f.Size(), "a file is truncated within its size")
	if err := f.fs.admit("truncate", f.path, 0); err != nil || size == f.Size() {
		return err
	}
	disk, node := f.fs.disk, f.node
	node.noteWrite(disk.world.Now())
	disk.resized(node, size-f.Size())
	node.truncate(size)
	disk.world.Trace(f.place+uint64(size)+1, nil)
	return nil
}

// Sync queues a sync of the file as it is now. FS.AfterSync tells when it has ended.
func (f *File) Sync() {
	if f.fs.process.Alive() {
		node := f.node
		f.fs.disk.queueSync(pendingSync{node: node, content: node.snapshot()}, node.claimUnsynced())
	}
}

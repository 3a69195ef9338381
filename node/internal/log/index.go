package log

import (
	"bytes"
	"encoding/binary"
	"sort"

	"github.com/kafsim/kafsim/disk"
)

// The width of an index entry's key. Its value is always four bytes.
const (
	offsetKeyWidth = 4 // a batch's last offset, less the base offset -> the batch's position
	timeKeyWidth   = 8 // the latest timestamp so far -> the last offset of its batch, less the base offset
	valueWidth     = 4
)

// index is a sparse table in the format of Kafka's .index and .timeindex files.
// Lookups use the copy in memory, as Kafka's use a memory map.
type index struct {
	file     *disk.File
	keyWidth int
	entries  []byte // with rising keys
}

func (x *index) width() int { return x.keyWidth + valueWidth }

func (x *index) count() int { return len(x.entries) / x.width() }

// room is how many more entries fit into a file of bytesMax.
func (x *index) room(bytesMax int32) int { return int(bytesMax)/x.width() - x.count() }

func (x *index) entry(i int) (key int64, value int) {
	entry := x.entries[i*x.width():]
	value = int(binary.BigEndian.Uint32(entry[x.keyWidth:]))
	if x.keyWidth == offsetKeyWidth {
		return int64(binary.BigEndian.Uint32(entry)), value
	}
	return int64(binary.BigEndian.Uint64(entry)), value
}

// add appends an entry in memory, unless its key is negative or no higher than the last.
func (x *index) add(key int64, value int) {
	keyLast := int64(-1)
	if len(x.entries) > 0 {
		keyLast, _ = x.entry(x.count() - 1)
	}
	if key <= keyLast {
		return
	}
	if x.keyWidth == offsetKeyWidth {
		x.entries = binary.BigEndian.AppendUint32(x.entries, uint32(key))
	} else {
		x.entries = binary.BigEndian.AppendUint64(x.entries, uint64(key))
	}
	x.entries = binary.BigEndian.AppendUint32(x.entries, uint32(value))
}

// floor returns the value of the highest key up to target, or zero if there is none.
func (x *index) floor(target int64) (value int) {
	above := sort.Search(x.count(), func(i int) bool {
		key, _ := x.entry(i)
		return key > target
	})
	if above > 0 {
		_, value = x.entry(above - 1)
	}
	return value
}

// writeAdded appends the entries that the file lacks.
func (x *index) writeAdded() error {
	if x.file.Size() == len(x.entries) {
		return nil
	}
	return x.file.Append(x.entries[x.file.Size():])
}

// repair makes the file hold the entries, whatever it held before.
func (x *index) repair() error {
	stored, err := x.file.Bytes()
	if err != nil {
		return err
	}
	keep := min(len(stored), len(x.entries))
	if !bytes.Equal(stored[:keep], x.entries[:keep]) {
		keep = 0
	}
	if err := x.file.Truncate(keep); err != nil {
		return err
	}
	return x.writeAdded()
}

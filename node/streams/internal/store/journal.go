package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/kafsim/kafsim/disk"
)

// A file is the header, then blocks: a length, a checksum of the rest, a changelog
// offset and entries. A checkpoint thus never gets ahead of its data, and the file
// needs no sync: whatever a power loss tears off is restored from the changelog.
const (
	header        = "kafsim store 1\n"
	frameBytes    = 8
	positionBytes = 8

	// A file is rewritten once it is growthMax times what it holds, and not small.
	growthMax     = 4
	rewriteMin    = 16 << 10
	entryOverhead = 10
)

type journal struct {
	files *disk.FS // nil if there is no disk
	path  string
	file  *disk.File
}

// load replays the intact blocks, cuts the rest off, and returns the checkpoint.
func (j *journal) load(put func(string, Entry)) (position int64, err error) {
	if j.files == nil {
		return 0, nil
	}
	if j.file, err = j.files.Open(j.path); err != nil {
		return 0, err
	}
	data, err := j.file.Bytes()
	if err != nil {
		return 0, err
	}
	rest, known := bytes.CutPrefix(data, []byte(header))
	if !known {
		return 0, j.rewrite(emptyView(), 0)
	}
	for {
		block, intact := cutBlock(rest)
		if !intact {
			return position, j.file.Truncate(len(data) - len(rest))
		}
		position, rest = int64(binary.BigEndian.Uint64(block)), rest[frameBytes+len(block):]
		eachEntry(block[positionBytes:], put)
	}
}

func cutBlock(data []byte) (block []byte, intact bool) {
	if len(data) < frameBytes {
		return nil, false
	}
	size := int(binary.BigEndian.Uint32(data))
	if size < positionBytes || size > len(data)-frameBytes {
		return nil, false
	}
	block = data[frameBytes : frameBytes+size]
	return block, crc32.ChecksumIEEE(block) == binary.BigEndian.Uint32(data[4:]) && eachEntry(block[positionBytes:], func(string, Entry) {})
}

func appendBlock(data, entries []byte, position int64) []byte {
	offset := binary.BigEndian.AppendUint64(nil, uint64(position))
	data = binary.BigEndian.AppendUint32(data, uint32(positionBytes+len(entries)))
	data = binary.BigEndian.AppendUint32(data, crc32.Update(crc32.ChecksumIEEE(offset), crc32.IEEETable, entries))
	return append(append(data, offset...), entries...)
}

func (j *journal) append(entries []byte, position int64) error {
	if j.files == nil {
		return nil
	}
	return j.file.Append(appendBlock(nil, entries, position))
}

func (j *journal) outgrows(content View) bool {
	return j.files != nil && j.file.Size() > rewriteMin+growthMax*(content.bytes+entryOverhead*content.entries.Len())
}

func (j *journal) rewrite(content View, position int64) (err error) {
	if j.files == nil {
		return nil
	}
	// The clock may stem from an entry that is gone. A deletion, which changes nothing else here, carries it.
	entries := appendEntry(nil, "", Entry{Timestamp: content.clock})
	for key, entry := range content.From(nil) {
		entries = appendEntry(entries, key, entry)
	}
	if err := j.files.ReplaceFile(j.path, appendBlock([]byte(header), entries, position)); err != nil {
		return err
	}
	j.file, err = j.files.Open(j.path)
	return err
}

// appendEntry writes the timestamp, the lengths of the key and the value (-1 if nil), and the two.
func appendEntry(data []byte, key string, entry Entry) []byte {
	length := int64(len(entry.Value))
	if entry.Value == nil {
		length = -1
	}
	for _, number := range [...]int64{entry.Timestamp, int64(len(key)), length} {
		data = binary.AppendVarint(data, number)
	}
	return append(append(data, key...), entry.Value...)
}

// eachEntry reports whether the data is well formed.
func eachEntry(data []byte, put func(string, Entry)) bool {
	for len(data) > 0 {
		var numbers [3]int64
		for i := range numbers {
			var size int
			if numbers[i], size = binary.Varint(data); size <= 0 {
				return false
			}
			data = data[size:]
		}
		entry, keyLength, valueLength := Entry{Timestamp: numbers[0]}, numbers[1], numbers[2]
		if keyLength < 0 || keyLength > int64(len(data)) || valueLength > int64(len(data))-keyLength {
			return false
		}
		key := string(data[:keyLength])
		if data = data[keyLength:]; valueLength >= 0 {
			entry.Value, data = data[:valueLength:valueLength], data[valueLength:]
		}
		put(key, entry)
	}
	return true
}

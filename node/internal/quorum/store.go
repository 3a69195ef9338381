package quorum

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/kafsim/kafsim/disk"
)

// The log file is a run of frames: a size, a CRC, and a raftpb.Message that
// holds a hard state, entries and, in the first frame only, a snapshot.
//
// A seal is appended whenever a sync has ended. It tells a torn tail, which no
// seal follows, from damage to bytes that the voter has vouched for.
const (
	frameHeaderSize = 8
	sealSize        = 8
	sealMagic       = 0xfe5ea1ed << 32 // plus the seal's position; too large to be a frame's size
)

// store is a voter's durable state: a file, and its content in memory.
type store struct {
	*raft.MemoryStorage
	fs    *disk.FS
	path  string
	file  *disk.File
	state *raftpb.HardState // the file's commit index may trail this one

	careless bool // it has the defect of not syncing what it saves
}

// openStore reads the file, cuts a torn tail, and queues a sync: after a
// process crash, what was read may be in the page cache alone.
func openStore(fs *disk.FS, path string, members *raftpb.ConfState) (*store, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := file.Bytes()
	if err != nil {
		return nil, err
	}
	s := &store{MemoryStorage: raft.NewMemoryStorage(), fs: fs, path: path, file: file, state: &raftpb.HardState{}}
	if err := s.ApplySnapshot(&raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: members}}); err != nil {
		return nil, err
	}
	size, err := s.load(data)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(size); err != nil {
		return nil, err
	}
	file.Sync()
	return s, s.SetHardState(s.state)
}

// load takes in the whole frames and returns where they end.
func (s *store) load(data []byte) (end int, err error) {
	for end < len(data) {
		if isSeal(data, end) {
			end += sealSize
			continue
		}
		frame, size := readFrame(data[end:])
		if frame == nil {
			break
		}
		s.state = &raftpb.HardState{Term: frame.Term, Vote: frame.Vote, Commit: frame.Commit}
		if err := s.remember(frame.Snapshot, frame.Entries); err != nil {
			return 0, fmt.Errorf("%s at byte %d: %w", s.path, end, err)
		}
		end += size
	}
	for position := end; position < len(data); position++ {
		if isSeal(data, position) {
			return 0, fmt.Errorf("%s is damaged at byte %d, which had been synced", s.path, end)
		}
	}
	return end, nil
}

func (s *store) remember(snapshot *raftpb.Snapshot, entries []*raftpb.Entry) error {
	if !raft.IsEmptySnap(snapshot) {
		if err := s.ApplySnapshot(snapshot); err != nil {
			return err
		}
	}
	if len(entries) > 0 && entries[0].GetIndex() > s.lastIndex()+1 {
		return fmt.Errorf("entry %d follows entry %d", entries[0].GetIndex(), s.lastIndex())
	}
	return s.Append(entries)
}

// save writes what raft wants kept, and queues its sync.
func (s *store) save(ready *raft.Ready) error {
	if err := s.remember(ready.Snapshot, ready.Entries); err != nil {
		return err
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		return s.rewrite(ready.Snapshot)
	}
	if err := s.file.Append(s.frame(nil, ready.Entries)); err != nil {
		return err
	}
	if !s.careless {
		s.file.Sync()
	}
	return nil
}

// seal notes that the whole file is synced.
func (s *store) seal() error {
	if s.careless {
		return nil
	}
	return s.file.Append(sealAt(s.file.Size()))
}

// compact replaces the entries up to the index with a snapshot.
func (s *store) compact(index uint64, data []byte) error {
	snapshot, err := s.CreateSnapshot(index, nil, data)
	if err != nil {
		return err
	}
	if err := s.Compact(index); err != nil {
		return err
	}
	return s.rewrite(snapshot)
}

// rewrite replaces the file, in one step, with a snapshot and the entries after it.
func (s *store) rewrite(snapshot *raftpb.Snapshot) (err error) {
	var entries []*raftpb.Entry
	if index := snapshot.GetMetadata().GetIndex(); index < s.lastIndex() {
		if entries, err = s.Entries(index+1, s.lastIndex()+1, math.MaxUint64); err != nil {
			return err
		}
	}
	data := s.frame(snapshot, entries)
	if err := s.fs.ReplaceFile(s.path, append(data, sealAt(len(data))...)); err != nil {
		return err
	}
	s.file, err = s.fs.Open(s.path)
	return err
}

func (s *store) lastIndex() uint64 {
	index, _ := s.LastIndex() // memory does not fail
	return index
}

func (s *store) frame(snapshot *raftpb.Snapshot, entries []*raftpb.Entry) []byte {
	frame := appendMessage(make([]byte, frameHeaderSize), &raftpb.Message{
		Term: s.state.Term, Vote: s.state.Vote, Commit: s.state.Commit, Snapshot: snapshot, Entries: entries,
	})
	binary.BigEndian.PutUint32(frame, uint32(len(frame)))
	binary.BigEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(frame[frameHeaderSize:]))
	return frame
}

// readFrame returns nil unless data begins with a sound frame.
func readFrame(data []byte) (frame *raftpb.Message, size int) {
	if len(data) < frameHeaderSize {
		return nil, 0
	}
	size = int(binary.BigEndian.Uint32(data))
	if size < frameHeaderSize || size > len(data) {
		return nil, 0
	}
	payload, frame := data[frameHeaderSize:size], &raftpb.Message{}
	if crc32.ChecksumIEEE(payload) != binary.BigEndian.Uint32(data[4:]) || proto.Unmarshal(payload, frame) != nil {
		return nil, 0
	}
	return frame, size
}

func sealAt(position int) []byte {
	return binary.BigEndian.AppendUint64(nil, sealMagic+uint64(position))
}

func isSeal(data []byte, position int) bool {
	return position+sealSize <= len(data) && binary.BigEndian.Uint64(data[position:]) == sealMagic+uint64(position)
}

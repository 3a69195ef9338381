package coordinator

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// A load yields between chunks for as long as reading and parsing one would take.
const (
	loadTimePerChunk = 50 * time.Microsecond
	loadTimePerKiB   = 10 * time.Microsecond
	loadTimeSlow     = 200 * time.Millisecond
)

// slot takes one shard through its life.
type slot[S Shard] struct {
	runtime     *Runtime[S]
	log         *Log
	shard       S
	unavailable *kerr.Error // nil while it serves
	next        int64       // the first offset not yet replayed
	pause       *sim.Timer
	cachedAt    map[string]int64 // by key, the chunk that first held it; only for a defect
}

func newSlot[S Shard](r *Runtime[S], replica Replica) *slot[S] {
	log := newLog(r.options.Process, replica)
	s := &slot[S]{runtime: r, log: log, shard: r.options.NewShard(log), cachedAt: map[string]int64{}, unavailable: kerr.CoordinatorLoadInProgress}
	s.pause = r.options.Process.NewTimer(s.load)
	return s
}

// load replays one chunk. The shard is shown to nobody before the last chunk is
// in (KAFKA-5600), nor while a later leader might still lack some of the records.
func (s *slot[S]) load() {
	replica := s.log.replica
	s.next = max(s.next, replica.StartOffset())
	if s.next >= replica.EndOffset() {
		s.log.AwaitCommit(sim.Never, s.serve)
		return
	}
	chunk, err := replica.ReadOwn(s.next, int(s.runtime.options.LoadBufferBytes))
	if err != nil || !s.replay(chunk) {
		s.unavailable = kerr.NotCoordinator // as in Kafka, until leadership moves
		return
	}
	pause := loadTimePerChunk + loadTimePerKiB*time.Duration(len(chunk))/1024
	if rare.SlowLoad.Taken(s.runtime.options.Process) {
		pause += loadTimeSlow
	}
	s.pause.Reset(pause)
}

func (s *slot[S]) replay(chunk []byte) (ok bool) {
	if len(chunk) == 0 {
		s.next = s.log.replica.EndOffset() // compaction left nothing after next
		return true
	}
	before := s.next
	for batch, err := range record.Batches(chunk) {
		if err != nil || batch.Verify() != nil {
			return false
		}
		records := s.runtime.codecs.Records(batch)
		for records.Next() {
			if !s.refuses(batch, records.Record.Key, before) && s.shard.Replay(batch, records.Record) != nil {
				return false
			}
		}
		if records.Err() != nil {
			return false
		}
		s.next = batch.LastOffset() + 1
	}
	return s.next > before
}

// refuses is the defect of taking a key for loaded once an earlier chunk of a group's log has held it.
func (s *slot[S]) refuses(batch record.Batch, key []byte, chunk int64) bool {
	if !defect.GroupLoadFirstChunk.In(s.runtime.options.Process) || batch.IsControl() || s.log.Partition().Topic != event.OffsetsTopic {
		return false
	}
	first, cached := s.cachedAt[string(key)]
	if !cached {
		s.cachedAt[string(key)] = chunk
	}
	return cached && first != chunk
}

func (s *slot[S]) serve(err *kerr.Error) {
	if err != nil {
		return
	}
	s.unavailable = nil
	if s.next > 0 {
		s.runtime.options.Emit(event.CoordinatorLoaded{Partition: s.log.Partition(), Epoch: s.log.Epoch()})
	}
	s.shard.Loaded()
}

func (s *slot[S]) unload() {
	s.pause.Stop()
	s.log.close()
	if s.unavailable == nil {
		s.shard.Unload()
	}
}

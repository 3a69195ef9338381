package jsonl

import "github.com/kafsim/kafsim/checker/history"

// traits say what the operations of a function look like.
type traits uint8

const (
	byClient     traits = 1 << iota // it must have a process
	lasting                         // it is listed when invoked, and may never complete
	answered                        // it is listed when it completes; with neither, it takes no time
	marked                          // it has at least one mark
	manyMarks                       // it may have more
	ofGroup                         // its marks name a group
	anyPartition                    // its marks may name no partition
)

// functions gives each function its name in the file.
var functions = [...]struct {
	name string
	traits
}{
	history.OpSend:               {"send", byClient | lasting},
	history.OpPoll:               {"poll", byClient | answered},
	history.OpPollCorrupt:        {"poll-corrupt", byClient | answered | marked},
	history.OpAssign:             {"assign", byClient | manyMarks},
	history.OpSeek:               {"seek", byClient | marked},
	history.OpResetOutOfRange:    {"reset-out-of-range", byClient | marked},
	history.OpResetTruncated:     {"reset-truncated", byClient | marked},
	history.OpPosition:           {"position", byClient | marked},
	history.OpEndOffset:          {"end-offset", answered | marked},
	history.OpCrash:              {"crash", byClient},
	history.OpHeal:               {"heal", marked | anyPartition},
	history.OpExpectWrite:        {"expect-write", marked},
	history.OpExpectCatchUp:      {"expect-catch-up", byClient | marked},
	history.OpFinalRead:          {"final-read", byClient | lasting | marked},
	history.OpAssigned:           {"assigned", byClient | marked | manyMarks | ofGroup | anyPartition},
	history.OpRevoked:            {"revoked", byClient | manyMarks | ofGroup},
	history.OpLost:               {"lost", byClient | manyMarks | ofGroup},
	history.OpProcessed:          {"processed", byClient},
	history.OpCommitOffsets:      {"commit-offsets", byClient | lasting | manyMarks | ofGroup},
	history.OpFetchOffsets:       {"fetch-offsets", answered | manyMarks | ofGroup},
	history.OpOffsetsExpired:     {"offsets-expired", manyMarks | ofGroup},
	history.OpDeposed:            {"deposed", lasting | marked | ofGroup | anyPartition},
	history.OpExpectCommitted:    {"expect-committed", marked | ofGroup},
	history.OpExpectOwners:       {"expect-owners", marked | manyMarks | ofGroup},
	history.OpInit:               {"init", byClient | answered},
	history.OpTransaction:        {"transaction", byClient | lasting},
	history.OpStableOffset:       {"stable-offset", answered | marked},
	history.OpExpectStableOffset: {"expect-stable-offset", marked},
	history.OpScan:               {"scan", byClient | lasting | marked},
	history.OpDeleteRecords:      {"delete-records", marked},
	history.OpTrimmed:            {"trimmed", marked},
}

var outcomes = [...]string{history.Info: "info", history.OK: "ok", history.Fail: "fail"}

func has(function history.Function, trait traits) bool { return functions[function].traits&trait != 0 }

// listedAt returns the instant that gives an operation its place in the history.
func listedAt(o *history.Op) history.Instant {
	if has(o.Function, answered) {
		return o.Completed
	}
	return o.Invoked
}

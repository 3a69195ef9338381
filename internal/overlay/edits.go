package overlay

import (
	"fmt"
	"strings"
)

// edit changes a file of Go's standard library where an anchor stands. It keeps
// to the anchor's line, so that stack traces still point at the right ones.
type edit struct {
	file        string // below GOROOT/src
	anchor      string
	matches     int    // how often the file must have the anchor
	replacement string // in which @ is the anchor
}

const (
	mapHash       = "typ.Hasher("
	stableMapHash = "KafsimHash(typ, "
)

// The functions that these call are under _added.
var edits = []edit{
	// Who runs next.
	{"runtime/proc.go", "func runqput(pp *p, gp *g, next bool) {", 1, "@ if batonDetain(gp) { return };"},
	{"runtime/proc.go", "now, pollUntil, _ := pp.timers.check(0, nil)", 1, "@; batonPass(pp)"},
	{"runtime/proc.go", "func gosched_m(gp *g) {", 1, "@ batonYield(gp);"},
	{"runtime/synctest.go", "totalDelta := 0", 1, "batonNote(gp, newval); @"},
	{"runtime/select.go", "j := cheaprandn(uint32(norder + 1))", 1, "@; if batonRunsProgram() { j = batonBelow(&baton.selects, norder+1) }"},
	{"runtime/time.go", `t.trace("modify")`, 1, "@; batonRankTimer(t)"},
	{"runtime/time.go", "t.rand = cheaprand()", 1, "if t.rand == 0 || baton.bubble == nil { @ }"},

	// Mutexes. Their starvation mode reads the real clock.
	{"runtime/sema.go", "goparkunlock(&root.lock, reason,", 1, "goparkunlock(&root.lock, batonWaitReason(reason),"},
	{"runtime/sema.go", "func internal_sync_nanotime() int64 {", 1, "@ if batonOwns(getg()) { return baton.bubble.now };"},
	{"sync/mutex.go", "func (m *Mutex) Lock() {", 1, "@ kafsimMaybeYield();"},

	// Randomness, and what the collector's timing would decide.
	{"runtime/rand.go", "func rand() uint64 {", 1, "@ if value, replaced := batonRand(); replaced { return value };"},
	{"crypto/internal/sysrand/rand.go", "func Read(b []byte) {", 1, "@ if kafsimRead(b) { return };"},
	{"runtime/mgc.go", "if poolcleanup != nil {", 1, "if poolcleanup != nil && baton.bubble == nil && !solo.on {"},
	{"runtime/mgc.go", "\t\tGosched()", 4, "goschedguarded()"}, // runtime.GC keeps the turn, however long the sweep takes

	// The order of maps.
	{"runtime/alg.go", "bootstrapRand()", 2, "batonHashKey(i)"},
	{"internal/runtime/maps/map.go", mapHash, 5, stableMapHash},
	{"internal/runtime/maps/table.go", mapHash, 4, stableMapHash},
	{"internal/runtime/maps/runtime.go", mapHash, 3, stableMapHash},
	{"internal/runtime/maps/runtime_fast32.go", mapHash, 4, stableMapHash},
	{"internal/runtime/maps/runtime_fast64.go", mapHash, 4, stableMapHash},
	{"internal/sync/hashtriemap.go", "ht.keyHash = mapType.Hasher", 1, "ht.keyHash = kafsimHasher(mapType)"},
}

func (e edit) apply(source string) (string, error) {
	if found := strings.Count(source, e.anchor); found != e.matches {
		return "", fmt.Errorf("src/%s has %q %d times, and not %d", e.file, e.anchor, found, e.matches)
	}
	return strings.ReplaceAll(source, e.anchor, strings.ReplaceAll(e.replacement, "@", e.anchor)), nil
}

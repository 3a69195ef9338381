package runtime

// baton schedules the goroutines of one synctest bubble from a seed.
//
// One goroutine holds the turn, and the others that could run wait in a list that
// Go's scheduler does not see. The turn passes only when the holder exits, yields,
// or blocks on something in the bubble. It stays with the holder through
// preemption, garbage collection and system calls, so their timing decides nothing.
//
// There must be one P, which is all that guards these fields.
var baton struct {
	bubble  *synctestBubble // nil while no bubble is scheduled
	holder  guintptr
	waiting [1 << 20]guintptr
	count   int    // of waiting
	order   uint64 // a hash of who had each turn

	// Random streams. Each turn seeds the last three anew, so that a draw too many stays within it.
	turns, timers, program, selects, yields uint64
}

// batonYieldOdds is one in how many calls of Mutex.Lock first give up the turn.
const batonYieldOdds = 8

// KafsimEnter has the baton schedule the caller's bubble.
func KafsimEnter(seed uint64) {
	if gomaxprocs != 1 || baton.bubble != nil {
		throw("kafsim: the baton needs GOMAXPROCS=1, and takes one bubble at a time")
	}
	synctestWait() // until no other goroutine of the bubble is in a run queue
	mp := acquirem()
	batonEmptyPools()
	baton.count, baton.order = 0, 0
	baton.turns, baton.timers = batonNext(&seed), batonNext(&seed)
	batonSeedTurn()
	baton.holder.set(getg())
	baton.bubble = getg().bubble
	releasem(mp)
}

// KafsimLeave is called from outside the bubble, and returns a hash of the order in
// which its goroutines ran. Those that still wait for their turn never get it.
func KafsimLeave() uint64 {
	mp := acquirem()
	baton.bubble, baton.holder, baton.count = nil, 0, 0
	batonEmptyPools()
	releasem(mp)
	return baton.order
}

// KafsimMaybeYield tries interleavings that need a switch between two critical sections.
func KafsimMaybeYield() {
	if batonRunsProgram() && batonBelow(&baton.yields, batonYieldOdds) == 0 {
		Gosched()
	}
}

// KafsimRead stands in for the operating system's entropy in the bubble, and reports whether it did.
func KafsimRead(data []byte) bool {
	if !batonRunsProgram() {
		return false
	}
	for i := range data {
		data[i] = byte(batonNext(&baton.program))
	}
	return true
}

// batonEmptyPools keeps channels and timers from crossing the bubble's wall. The second call drops the victims.
func batonEmptyPools() {
	if poolcleanup != nil {
		poolcleanup()
		poolcleanup()
	}
}

//go:nosplit
func batonOwns(gp *g) bool { return gp.bubble != nil && gp.bubble == baton.bubble }

// batonRunsProgram tells the bubble's own code from the runtime at work on its behalf.
//
//go:nosplit
func batonRunsProgram() bool {
	gp := getg()
	return batonOwns(gp) && gp == gp.m.curg && gp.m.locks == 0
}

// batonNext is SplitMix64.
//
//go:nosplit
func batonNext(stream *uint64) uint64 {
	*stream += 0x9e3779b97f4a7c15
	z := *stream
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

//go:nosplit
func batonBelow(stream *uint64, limit int) uint32 {
	return uint32((batonNext(stream) >> 32) * uint64(limit) >> 32)
}

func batonSeedTurn() {
	baton.program, baton.selects, baton.yields = batonNext(&baton.turns), batonNext(&baton.turns), batonNext(&baton.turns)
}

// batonNote follows the holder's status. A switch between coroutines hands the turn over directly.
func batonNote(gp *g, status uint32) {
	switch {
	case !batonOwns(gp) || gp.goid == 0: // a system stack that runs the bubble's timers
	case status == _Grunning:
		baton.holder.set(gp)
	case gp == baton.holder.ptr() && (status == _Gdead || status == _Gwaiting && gp.waitreason.isIdleInSynctest()):
		baton.holder = 0
	}
}

// batonDetain takes a goroutine that can run but lacks the turn, and reports whether it did.
func batonDetain(gp *g) bool {
	if !batonOwns(gp) || gp == baton.holder.ptr() {
		return false
	}
	if baton.count == len(baton.waiting) {
		throw("kafsim: over a million goroutines want to run at once")
	}
	baton.waiting[baton.count].set(gp)
	baton.count++
	return true
}

// batonPass gives a free turn to one of those that wait.
func batonPass(pp *p) {
	if baton.holder != 0 || baton.count == 0 {
		return
	}
	chosen := batonBelow(&baton.turns, baton.count)
	baton.count--
	baton.holder, baton.waiting[chosen] = baton.waiting[chosen], baton.waiting[baton.count]
	// A goroutine's id depends on the collector, but the place that started it does not.
	baton.order ^= uint64(baton.holder.ptr().startpc - firstmoduledata.text)
	baton.order = batonNext(&baton.order)
	batonSeedTurn()
	runqput(pp, baton.holder.ptr(), true)
}

// batonYield does not return if the goroutine is the bubble's.
func batonYield(gp *g) {
	if batonOwns(gp) {
		baton.holder = 0
		goyield_m(gp)
	}
}

// batonWaitReason lets time pass while a goroutine waits for a mutex. Clients hold theirs across network calls.
func batonWaitReason(reason waitReason) waitReason {
	if reason.isMutexWait() && batonOwns(getg()) {
		return waitReasonSyncCondWait
	}
	return reason
}

// batonRankTimer orders timers that are due at one instant. Go draws the rank when
// a select adds the timer to the heap, which it does in the order of their addresses.
func batonRankTimer(t *timer) {
	if t.isFake && t.rand == 0 && batonOwns(getg()) {
		t.rand = uint32(batonNext(&baton.timers)) | 1
	}
}

// batonRand replaces the source of math/rand, of map seeds and of map order.
//
//go:nosplit
func batonRand() (value uint64, replaced bool) {
	switch gp := getg(); {
	case gp != gp.m.curg || gp.m.locks != 0:
		return 0, false
	case batonOwns(gp):
		return batonNext(&baton.program), true
	case solo.on:
		return batonNext(&solo.random), true
	}
	return 0, false
}

// batonHashKey is the same in every process, where Go's keys of hash functions are random.
func batonHashKey(index int) uint64 {
	stream := uint64(index)
	return batonNext(&stream)
}

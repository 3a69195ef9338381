// Package sample breaks each rule of determinism, and comes close to doing so.
package sample

import (
	secure "crypto/rand"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	clock "time"
)

type counter struct{ total int }

func (c *counter) add()     { c.total++ }
func (c counter) read() int { return c.total }

var (
	errFull = errors.New("full")
	pattern = regexp.MustCompile("a")
	table   = []counter{{1}}
	names   = map[string]int{}
	shared  = new(counter)
	total   int
)

func clocks(then clock.Time) {
	_ = clock.Now()  // rejected: wall clock
	_ = clock.Since  // rejected: wall clock
	clock.Sleep(1e9) // rejected: wall clock
	_ = then.After(then.Add(clock.Second))
}

func concurrency() {
	go clocks(clock.Time{}) // rejected: concurrency
	var _ chan int          // rejected: concurrency
	var _ sync.Mutex        // rejected: concurrency
	var _ atomic.Int64      // rejected: concurrency
	select {}               // rejected: concurrency
}

func randomness(source *rand.Rand) {
	_ = rand.IntN(6)  // rejected: global randomness
	_ = secure.Text() // rejected: global randomness
	_ = source.IntN(6) + rand.New(rand.NewPCG(1, 2)).IntN(6)
}

func floats(d clock.Duration) {
	_ = int(float64(d) * 1.5) // rejected: float
	_ = int(d.Seconds())      // rejected: float
	_ = d * 1e3 / (1.5 * 2)
}

func globals() error {
	total = 1          // rejected: package-level state
	total++            // rejected: package-level state
	table[0].total = 2 // rejected: package-level state
	table[0].add()     // rejected: package-level state
	shared.add()       // rejected: package-level state
	delete(names, "a") // rejected: package-level state
	_ = &total         // rejected: package-level state
	total := table[0].read() + names["a"]
	total++
	_ = pattern.MatchString("a")
	return errFull
}

func order[M ~map[string]int](generic M) {
	for range names { // rejected: map order
	}
	for range generic { // rejected: map order
	}
	_ = slices.Collect(maps.Keys(names)) // rejected: map order
	_ = slices.Sorted(maps.Keys(names))
	// unordered:
	for range names { // rejected: map order
	}
	// unordered: only counts them
	for range names {
	}
	for range table {
	}
}

// Package probe has programs that try the overlay, and programs that go wrong in ways that kafsim must tell of.
package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim"
)

// run writes the result to Kafka, which makes it part of the trace.
func run(t *testing.T, test func(*kafsim.T) (result string)) {
	options := kafsim.Options{Faults: "none", Set: []string{"topic.partitions=1"}}
	kafsim.Run(t, options, func(t *kafsim.T) { t.Produce("orders", nil, []byte(test(t))) })
}

func runApplication(t *testing.T, name string, main func()) {
	run(t, func(t *kafsim.T) string {
		t.Start(name, func(context.Context, *kafsim.Process) error { main(); return nil })
		return ""
	})
}

func TestRace(t *testing.T) {
	run(t, func(t *kafsim.T) string {
		var order []int
		var mutex sync.Mutex
		var all sync.WaitGroup
		for i := range 12 {
			all.Go(func() {
				mutex.Lock()
				defer mutex.Unlock()
				order = append(order, i)
			})
		}
		all.Wait()
		t.Log("goroutines ran as", order)
		return fmt.Sprint(order)
	})
}

var madeAtInit = map[string]int{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6, "g": 7, "h": 8, "i": 9, "j": 10}

func TestChance(t *testing.T) {
	run(t, func(*kafsim.T) string {
		type pair struct {
			name    string
			pointer *int
		}
		var synced sync.Map
		byPointer, byStruct, byInterface := map[*int]int{}, map[pair]int{}, map[fmt.Stringer]int{}
		for i := range 100 {
			for range os.Getpid() % 7 { // moves the addresses
				garbage = append(garbage, new(int))
			}
			pointer := new(int)
			byPointer[pointer], byStruct[pair{"x", pointer}], byInterface[new(os.ProcessState)] = i, i, i
			synced.Store(pointer, i)
			if i == 50 {
				runtime.GC()
			}
		}
		seen := slices.Concat(valuesOf(madeAtInit), valuesOf(byPointer), valuesOf(byStruct), valuesOf(byInterface))
		for _, value := range synced.Range {
			seen = append(seen, value.(int))
		}
		ready := make(chan struct{})
		close(ready)
		for range 64 {
			select {
			case <-ready:
				seen = append(seen, 0)
			case <-ready:
				seen = append(seen, 1)
			}
		}
		return fmt.Sprint(seen, mathrand.Uint64(), rand.Text())
	})
}

var garbage []*int

func valuesOf[K comparable](m map[K]int) []int { return slices.Collect(maps.Values(m)) }

var runsInThisProcess int

func TestIsolation(t *testing.T) {
	for _, name := range []string{"a", "b", "c"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, func(t *kafsim.T) string {
				runsInThisProcess++
				require.Equal(t, 1, runsInThisProcess)
				require.Empty(t, t.Consume("orders"))
				return "tea"
			})
		})
	}
}

func TestProcessID(t *testing.T) { run(t, func(*kafsim.T) string { return fmt.Sprint(os.Getpid()) }) }

func TestSpin(t *testing.T) { runApplication(t, "spinner", spin) }

//go:noinline
func spin() {
	for {
	}
}

func TestOutsideChannel(t *testing.T) {
	outside := make(chan int)
	runApplication(t, "waiter", func() { <-outside })
}

func TestDeadlock(t *testing.T) {
	runApplication(t, "locker", func() {
		var mutex sync.Mutex
		mutex.Lock()
		mutex.Lock()
	})
}

func TestStrayPanic(t *testing.T) {
	runApplication(t, "parent", func() { go func() { panic("nobody recovers this") }() })
}

func TestExit(t *testing.T) { runApplication(t, "quitter", func() { os.Exit(7) }) }

package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/conformance/internal/script"
)

var requestsWanted = flag.Int64("requests", 1500, "with -apache, how many random requests to compare at least")

// walksAtOnce share the real cluster.
const walksAtOnce = 6

// compareAtRandom sends the same random requests to the real cluster and to kafsim, until enough have been compared.
func compareAtRandom(t *testing.T, kafka script.Cluster) {
	var tally tally
	for tally.requests.Load() < *requestsWanted && !t.Failed() {
		var walks sync.WaitGroup
		for range walksAtOnce {
			walks.Go(func() {
				t.Run("walks", rapid.MakeCheck(func(t *rapid.T) {
					kafsim := healthy.simulate(t, rapid.Uint64().Draw(t, "seed"))
					defer kafsim.Close()
					w := &walk{t: t, kafka: script.NewSession(kafka, rand.Uint32()), kafsim: script.NewSession(kafsim, 1), tally: &tally}
					defer w.kafka.Close()
					w.run()
				}))
			})
		}
		walks.Wait()
	}
	t.Log(&tally)
}

// tally shows that the walks reach errors as well as successes.
type tally struct {
	requests, refused atomic.Int64
	errors            sync.Map
}

func (t *tally) count(answer string) {
	t.requests.Add(1)
	if _, rest, refused := strings.Cut(answer, "ErrorCode="); refused {
		t.refused.Add(1)
		t.errors.Store(strings.TrimRight(strings.Fields(rest)[0], "}]"), true)
	}
}

func (t *tally) String() string {
	kinds := 0
	for range t.errors.Range {
		kinds++
	}
	return fmt.Sprintf("%d requests compared; %d were refused, with %d different errors", t.requests.Load(), t.refused.Load(), kinds)
}

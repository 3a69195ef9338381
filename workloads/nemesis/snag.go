package nemesis

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// keyOf finds a type of request by its name in Kafka's protocol.
func keyOf(request string) (key int16, known bool) {
	for key := range int16(kmsg.MaxKey + 1) {
		if kmsg.RequestForKey(key) != nil && strings.EqualFold(kmsg.NameForKey(key), request) {
			return key, true
		}
	}
	return 0, false
}

// lurk has the fault strike when one of its targets next sends its type of request.
func (a *action) lurk() {
	const keyEnd = 6 // after the size of the frame
	key, _ := keyOf(a.fault.Request)
	caught := false
	disarm := a.setting.Network.Snag(netsim.Snag{
		Route: a.route(a.targets, a.peers), Answer: a.fault.Kind == DelayResponse,
		Matches: func(written []byte) bool {
			return len(written) >= keyEnd && int16(binary.BigEndian.Uint16(written[keyEnd-2:])) == key
		},
		Caught: func(from, to string) time.Duration {
			caught = true
			strike := Strike{Fault: a.fault, Time: a.world.Now(), Until: a.world.Now() + a.span(), Machines: []string{from, to}}
			a.world.Trace(sim.Place("fault"), []byte(string(a.fault.Kind)+" "+from+" "+to))
			a.actions, a.strikes = append(a.actions, a), append(a.strikes, strike)
			return a.span()
		},
	})
	a.lurking = append(a.lurking, func() {
		if disarm(); !caught {
			a.skip(a.fault, "no such request was sent")
		}
	})
}

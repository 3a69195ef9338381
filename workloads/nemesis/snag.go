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

// snag catches the targets' requests of the fault's type.
func (a *action) snag(caught func(from, to string) (request, response time.Duration)) (disarm func()) {
	const keyEnd = 6 // after the size of the frame
	key, _ := keyOf(a.fault.Request)
	matches := func(written []byte) bool {
		return len(written) >= keyEnd && int16(binary.BigEndian.Uint16(written[keyEnd-2:])) == key
	}
	if codes := zooKeeperCodes(a.fault.Request); codes != nil {
		matches = matchesZooKeeper(codes)
	}
	return a.setting.Network.Snag(netsim.Snag{Route: a.route(a.targets, a.peers), Caught: caught, Matches: matches})
}

// lurk has the fault strike when one of its targets next sends its type of request.
func (a *action) lurk() {
	var disarm func()
	caught := false
	disarm = a.snag(func(from, to string) (request, response time.Duration) {
		disarm()
		caught = true
		strike := Strike{Fault: a.fault, Time: a.world.Now(), Until: a.world.Now() + a.span(), Machines: []string{from, to}}
		a.world.Trace(sim.Place("fault"), []byte(string(a.fault.Kind)+" "+from+" "+to))
		a.actions = append(a.actions, a)
		a.note(strike)
		if a.fault.Kind == DelayRequest {
			return a.span(), 0
		}
		return 0, a.span()
	})
	a.lurking = append(a.lurking, func() {
		if disarm(); !caught {
			a.skip(a.fault, "no such request was sent")
		}
	})
}

// slowRequests holds back a third of the requests, and the responses to another third.
func (a *action) slowRequests() {
	end := a.world.Now() + a.span()
	a.until(a.snag(func(string, string) (request, response time.Duration) {
		var holds [3]time.Duration
		holds[a.random.Int(len(holds))] = min(a.random.Between(0, time.Duration(a.fault.Hold)), end-a.world.Now())
		return holds[0], holds[1]
	}))
}

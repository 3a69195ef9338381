package connect

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/internal/balance"
	"github.com/kafsim/kafsim/sim"
)

// membership is what a worker tells the leader.
type membership struct {
	Address  netsim.Address
	Position int64 // in the config topic
	Jobs     []TaskID
}

// assignment is what the leader tells a worker.
type assignment struct {
	Leader netsim.Address
	// Position is how far the leader had read the config topic. If it is Behind, it has assigned nothing.
	Position int64
	Behind   bool
	balance.Share[TaskID]
	Wait time.Duration // until lost jobs are dealt anew; zero if there are none
}

func (c *WorkerConfig) protocol() string {
	if c.eager {
		return "default"
	}
	return "sessioned"
}

// tick brings the worker in line with its group and the config topic.
func (w *Worker) tick() {
	if w.party.Silence() > w.config.SessionTimeout {
		w.giveUpAll() // others may run them by now
		w.rejoinAt = 0
	}
	if w.party.Stale() || w.process.Now() >= w.rejoinAt || w.configs.jobsAt > w.assignment.Position {
		if w.rejoinAt = 0; !w.rejoin() {
			w.process.Sleep(retryPause)
			return
		}
	}
	if w.stopRuns((*run).outdated); w.rejoinAt == 0 || w.configs.position < w.assignment.Position {
		return
	}
	for _, id := range w.assignment.Jobs {
		if !slices.ContainsFunc(w.runs, func(r *run) bool { return r.ID == id }) && !w.stopping {
			w.start(id)
		}
	}
}

func (w *Worker) giveUpAll() {
	w.assignment = assignment{}
	w.writer.resign()
	w.stopRuns(func(*run) bool { return true })
}

// rejoin takes part in one rebalance, and reports whether that has given it an assignment.
func (w *Worker) rejoin() bool {
	if w.config.eager {
		w.giveUpAll()
	}
	data, err := w.party.Join(marshal(membership{w.address, w.configs.position, w.assignment.Jobs}), w.assign)
	var next assignment
	if err != nil || json.Unmarshal(data, &next) != nil || next.Behind {
		return false
	}
	led := w.leads()
	switch w.assignment = next; {
	case next.Revoked:
	case next.Wait > 0:
		w.rejoinAt = w.process.Deadline(next.Wait)
	default:
		w.rejoinAt = sim.Never
	}
	if !w.leads() {
		w.writer.resign()
		w.balance = balance.Incremental[TaskID]{Delay: w.config.RebalanceDelay}
	} else if !led {
		w.process.Go(w.takeOffice)
	}
	for _, r := range w.runs {
		if known := w.statuses.of(r.ID); slices.Contains(next.Jobs, r.ID) && (known.Worker != w.address.String() || known.State != r.state) {
			w.publish(r.ID, r.state, r.trace) // another has run it meanwhile
		}
	}
	return true
}

func (w *Worker) leads() bool { return w.assignment.Leader == w.address }

// assign is the leader's part in a rebalance. It must know all that any member knows.
func (w *Worker) assign(members []client.PartyMember) []client.PartyMember {
	running, furthest := make([][]TaskID, len(members)), int64(0)
	for i, member := range members {
		var told membership
		_ = json.Unmarshal(member.Data, &told) // one that makes no sense runs nothing
		running[i], furthest = told.Jobs, max(furthest, told.Position)
	}
	if w.configs.position < furthest {
		_ = w.configLog.ReadToEnd(w.config.syncTimeout) // the position tells
	}
	common := assignment{Leader: w.address, Position: w.configs.position, Behind: w.configs.position < furthest}
	shares := make([]balance.Share[TaskID], len(members))
	switch {
	case common.Behind:
	case w.config.eager:
		shares = balance.Eager(w.configs.jobs(), len(members))
	default:
		shares, common.Wait = w.balance.Assign(w.process.Now(), w.configs.jobs(), running)
	}
	for i := range members {
		common.Share = shares[i]
		members[i].Data = marshal(common)
	}
	return members
}

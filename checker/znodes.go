package checker

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/linear"
	"github.com/kafsim/kafsim/node/event"
)

// znodes holds the writes to ZooKeeper as its clients saw them. Reads are left out, since ZooKeeper lets them be stale.
type znodes struct {
	writes  []znodeWrite
	open    map[znodeRequest]int // in writes
	clock   int64                // counts calls and returns
	zxidMax int64                // of the answers so far
}

type znodeRequest struct {
	session int64
	number  int32
}

// znodeWrite without operations is the end of its session.
type znodeWrite struct {
	sent           event.ZnodeWriteSent
	answer         event.ZnodeWriteAnswered
	entry          event.Entry // of the answer
	call, returned int64
	zxidBefore     int64 // the highest that had been answered when it was sent
}

func (z *znodes) observe(entry event.Entry) {
	z.clock++
	switch e := entry.Event.(type) {
	case event.ZnodeWriteSent:
		if z.open == nil {
			z.open = map[znodeRequest]int{}
		}
		z.open[znodeRequest{e.Session, e.Number}] = len(z.writes)
		z.writes = append(z.writes, znodeWrite{sent: e, call: z.clock, returned: linear.Unanswered, zxidBefore: z.zxidMax})
	case event.ZnodeWriteAnswered:
		if i, sent := z.open[znodeRequest{e.Session, e.Number}]; sent {
			z.writes[i].answer, z.writes[i].entry, z.writes[i].returned = e, entry, z.clock
			z.zxidMax = max(z.zxidMax, e.Zxid)
			delete(z.open, znodeRequest{e.Session, e.Number})
		}
	case event.SessionEnded:
		z.writes = append(z.writes, znodeWrite{sent: event.ZnodeWriteSent{Session: e.Session}, entry: entry, call: z.clock, returned: z.clock})
	}
}

// check has porcupine judge each node alone. Across nodes, the zxids must follow the order in time.
func (z *znodes) check() (anomalies []Anomaly, gaveUp bool) {
	report := func(w *znodeWrite, path string) {
		if !slices.ContainsFunc(anomalies, func(a Anomaly) bool { return a.Path == path }) {
			anomalies = append(anomalies, Anomaly{
				Kind: NonlinearizableZnode, Count: 1, Offset: history.NoOffset, OffsetLast: history.NoOffset,
				Time: w.entry.Time, Brokers: []int32{w.entry.Node}, Path: path,
			})
		}
	}
	for _, node := range z.byNode() {
		culprit, legal, undecided := linear.CheckZnode(node.writes)
		if gaveUp = gaveUp || undecided; !legal && !undecided {
			returned := node.writes[culprit].Return
			report(&z.writes[slices.IndexFunc(z.writes, func(w znodeWrite) bool { return w.returned == returned })], node.path)
		}
	}
	for i := range z.writes {
		if w := &z.writes[i]; len(w.sent.Operations) > 0 && w.returned != linear.Unanswered && w.answer.Zxid <= w.zxidBefore {
			report(w, w.sent.Operations[len(w.sent.Operations)-1].Path)
		}
	}
	return anomalies, gaveUp
}

type znodeHistory struct {
	path   string
	writes []linear.ZnodeWrite
}

func (z *znodes) byNode() (nodes []*znodeHistory) {
	byPath, ephemeral := map[string]*znodeHistory{}, map[int64][]*znodeHistory{}
	for _, w := range z.writes {
		part := linear.ZnodeWrite{Session: w.sent.Session, Refused: w.answer.Refusal != "", Call: w.call, Return: w.returned}
		if len(w.sent.Operations) == 0 {
			for _, node := range ephemeral[part.Session] {
				node.writes = append(node.writes, part)
			}
		}
		for _, step := range w.steps() {
			node := byPath[step.Path]
			if node == nil {
				node = &znodeHistory{path: step.Path}
				nodes, byPath[step.Path] = append(nodes, node), node
			}
			if len(node.writes) == 0 || node.writes[len(node.writes)-1].Call != w.call {
				node.writes = append(node.writes, part)
			}
			latest := &node.writes[len(node.writes)-1]
			latest.Steps = append(latest.Steps, step)
			if step.Action == event.ZnodeCreateEphemeral && !slices.Contains(ephemeral[part.Session], node) {
				ephemeral[part.Session] = append(ephemeral[part.Session], node)
			}
		}
	}
	for _, node := range nodes {
		node.mergeChecks()
	}
	return nodes
}

// steps ends with the operation that was refused, if one was.
func (w *znodeWrite) steps() (steps []linear.ZnodeStep) {
	for i, operation := range w.sent.Operations {
		step := linear.ZnodeStep{ZnodeOperation: operation}
		if i < len(w.answer.Versions) {
			step.Left = w.answer.Versions[i]
		}
		if refusal := w.answer.Refusal; refusal != "" && i == w.answer.Refused {
			creates := operation.Action == event.ZnodeCreate || operation.Action == event.ZnodeCreateEphemeral
			if refusal == event.ZnodeExists || refusal == event.ZnodeBadVersion || refusal == event.ZnodeMissing && !creates {
				step.Refusal = refusal // the others are about its parent or its children
			}
			return append(steps, step)
		}
		steps = append(steps, step)
	}
	return steps
}

// mergeChecks keeps the first and the last of a run of equal checks. A controller sends
// hundreds at once, whose orders would swamp the search, and leaving any out convicts nobody.
func (h *znodeHistory) mergeChecks() {
	var kept []linear.ZnodeWrite
	for _, w := range h.writes {
		repeats := func(earlier linear.ZnodeWrite) bool { return slices.Equal(earlier.Steps, w.Steps) }
		switch n := len(kept); {
		case w.OnlyChecks() && w.Return == linear.Unanswered:
		case w.OnlyChecks() && n >= 2 && repeats(kept[n-1]) && repeats(kept[n-2]):
			kept[n-1] = w
		default:
			kept = append(kept, w)
		}
	}
	h.writes = kept
}

// Package assign spreads tasks over the members of a group: evenly, and where their state already is.
package assign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// TaskID names a task: one part of a topology, on one partition of its inputs.
type TaskID struct {
	Part      int   `json:"part"`
	Partition int32 `json:"partition"`
}

func (t TaskID) String() string { return fmt.Sprintf("%d_%d", t.Part, t.Partition) }

// ParseTaskID undoes String, and reports whether it could.
func ParseTaskID(text string) (id TaskID, ok bool) {
	_, err := fmt.Sscanf(strings.Replace(text, "_", " ", 1), "%d %d", &id.Part, &id.Partition)
	return id, err == nil && id.Part >= 0 && id.Partition >= 0 && id.String() == text
}

// Compare orders tasks by part, then by partition.
func Compare(a, b TaskID) int {
	return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Partition, b.Partition))
}

// Task is a task to assign.
type Task struct {
	ID       TaskID
	Stateful bool
}

// Holding is what a member has of a task.
type Holding struct {
	Task     TaskID `json:"task"`
	Active   bool   `json:"active"`   // it ran the task until this rebalance
	Position int64  `json:"position"` // the sum of its stores' checkpoints
}

// Share is one member's tasks.
type Share struct {
	Active  []TaskID `json:"active"`
	Standby []TaskID `json:"standby"`
}

// claim is a member's wish to have a task.
type claim struct {
	member int
	Holding
}

// Spread returns a share for each member, of which there is at least one. The numbers of
// active tasks differ by one at most. No member has two copies of a task, so there may be fewer standbys.
func Spread(tasks []Task, members [][]Holding, standbys int) []Share {
	shares, claims := make([]Share, len(members)), rank(members)
	var all, stateful []TaskID
	for _, task := range tasks {
		if all = append(all, task.ID); task.Stateful {
			stateful = append(stateful, task.ID)
		}
	}
	deal(all, claims, shares, func(s *Share) *[]TaskID { return &s.Active })
	for range min(standbys, len(members)-1) {
		deal(stateful, claims, shares, func(s *Share) *[]TaskID { return &s.Standby })
	}
	for _, share := range shares {
		slices.SortFunc(share.Active, Compare)
		slices.SortFunc(share.Standby, Compare)
	}
	return shares
}

// rank puts the owners first, and then those with the most state.
func rank(members [][]Holding) (claims []claim) {
	for member, holdings := range members {
		for _, holding := range holdings {
			claims = append(claims, claim{member, holding})
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		switch {
		case a.Active == b.Active:
			return cmp.Compare(b.Position, a.Position)
		case a.Active:
			return -1
		}
		return 1
	})
	return claims
}

// deal adds one copy of each task to some share's pile. Claims are met as far as the balance allows.
func deal(tasks []TaskID, claims []claim, shares []Share, pile func(*Share) *[]TaskID) {
	load := func(member int) int { return len(*pile(&shares[member])) }
	holds := func(member int, task TaskID) bool {
		return slices.Contains(shares[member].Active, task) || slices.Contains(shares[member].Standby, task)
	}
	open, total := map[TaskID]bool{}, len(tasks)
	for _, task := range tasks {
		open[task] = true
	}
	for member := range shares {
		total += load(member)
	}
	quota, extras := total/len(shares), total%len(shares)
	give := func(member int, task TaskID) {
		if load(member) >= quota {
			extras--
		}
		to := pile(&shares[member])
		*to, open[task] = append(*to, task), false
	}
	for _, c := range claims {
		if open[c.Task] && !holds(c.member, c.Task) && (load(c.member) < quota || load(c.member) == quota && extras > 0) {
			give(c.member, c.Task)
		}
	}
	for _, task := range tasks {
		if !open[task] {
			continue
		}
		lightest := -1
		for member := range shares {
			if !holds(member, task) && (lightest < 0 || load(member) < load(lightest)) {
				lightest = member
			}
		}
		give(lightest, task)
	}
}

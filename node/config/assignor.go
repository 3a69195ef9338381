package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Assignor is a way to share partitions among the members of a group.
type Assignor int8

// The assignors. A broker has AssignorUniform and AssignorRange; a consumer has all but AssignorUniform.
const (
	AssignorNone Assignor = iota
	AssignorRange
	AssignorRoundRobin
	AssignorSticky
	AssignorCooperativeSticky
	AssignorUniform
)

// String gives the assignor's name in the group protocols; it is empty for AssignorNone.
func (a Assignor) String() string {
	return [...]string{"", "range", "roundrobin", "sticky", "cooperative-sticky", "uniform"}[a]
}

// Assignors is a list in order of preference, without repeats, padded with AssignorNone.
type Assignors [4]Assignor

// List returns the assignors without the padding.
func (a Assignors) List() []Assignor {
	return slices.DeleteFunc(a[:], func(assignor Assignor) bool { return assignor == AssignorNone })
}

// assignorFamily is the assignors that one setting can name.
type assignorFamily struct {
	javaPackage string
	members     []Assignor
	// spelledAsClass says that Kafka knows the members by their classes alone.
	spelledAsClass bool
}

var (
	brokerAssignors = assignorFamily{"org.apache.kafka.coordinator.group.assignor.", []Assignor{AssignorUniform, AssignorRange}, false}
	clientAssignors = assignorFamily{"org.apache.kafka.clients.consumer.",
		[]Assignor{AssignorRange, AssignorRoundRobin, AssignorSticky, AssignorCooperativeSticky}, true}
)

func (f assignorFamily) class(a Assignor) string {
	return f.javaPackage + [...]string{"", "Range", "RoundRobin", "Sticky", "CooperativeSticky", "Uniform"}[a] + "Assignor"
}

// find takes a class, with or without its package and its suffix, or a protocol's name.
func (f assignorFamily) find(name string) (Assignor, bool) {
	for _, a := range f.members {
		class := f.class(a)
		if name == class || strings.EqualFold(name, a.String()) ||
			strings.EqualFold(f.javaPackage+name, class) || strings.EqualFold(f.javaPackage+name+"Assignor", class) {
			return a, true
		}
	}
	return AssignorNone, false
}

func (a *Assignors) value(family assignorFamily) value.Value {
	names := make([]string, len(family.members))
	for i, member := range family.members {
		names[i] = member.String()
	}
	allowed := "one or more of " + strings.Join(names, ", ") + ", or their Java classes"
	set := func(text string) error {
		var parsed Assignors
		for word := range strings.SplitSeq(text, ",") {
			assignor, ok := family.find(strings.TrimSpace(word))
			if !ok {
				return errors.New("must be " + allowed)
			}
			if !slices.Contains(parsed[:], assignor) {
				parsed[slices.Index(parsed[:], AssignorNone)] = assignor
			}
		}
		*a = parsed
		return nil
	}
	get := func() string {
		var words []string
		for _, assignor := range a.List() {
			if family.spelledAsClass {
				words = append(words, family.class(assignor))
			} else {
				words = append(words, assignor.String())
			}
		}
		return strings.Join(words, ",")
	}
	return value.Value{Type: "list", Range: allowed, Set: set, Get: get}
}

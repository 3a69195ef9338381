package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	cellsMax = 10_000
	rateMax  = 100_000_000

	keyRate       = "workload.rate"
	keyRecordSize = "workload.record_size"
)

// Rate is the records a second that all producers together offer, or Max or Serial.
type Rate int

// The rates that are no number.
const (
	// Max offers records as fast as the producers take them and the consumers keep up.
	Max Rate = traffic.Flood
	// Serial has each producer await a record's outcome before it sends the next.
	Serial Rate = traffic.Serial
)

func (r Rate) String() string {
	switch r {
	case Max:
		return "max"
	case Serial:
		return "serial"
	}
	return strconv.Itoa(int(r))
}

// MarshalText implements encoding.TextMarshaler.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) error {
	switch number, err := strconv.Atoi(string(text)); {
	case string(text) == Max.String():
		*r = Max
	case string(text) == Serial.String():
		*r = Serial
	case err == nil && number >= 1 && number <= rateMax:
		*r = Rate(number)
	default:
		return fmt.Errorf("the rate %.40q is not max, serial or a number of records a second from 1 to %d", text, rateMax)
	}
	return nil
}

// Axis is a setting and the values that it takes.
type Axis struct {
	Name   string   `json:"name"` // as the user wrote it
	Key    string   `json:"key"`  // SCOPE.KEY
	Values []string `json:"values"`
}

// Grid has a cell for each combination of its axes' values. The last axis changes fastest.
type Grid []Axis

// DefaultGrid is the acks and batching settings that teams most often choose among.
func DefaultGrid() []string {
	return []string{"acks=0,1,all", "linger.ms=0,5,20", "batch.size=16384,131072"}
}

// ParseGrid reads axes of the form [SCOPE.]KEY=A,B.
func ParseGrid(axes []string) (grid Grid, err error) {
	cells := 1
	for _, text := range axes {
		axis, err := parseAxis(text)
		if err != nil {
			return nil, fmt.Errorf("--vary: %w", err)
		}
		if grid.Find(axis.Key) >= 0 {
			return nil, fmt.Errorf("--vary names %s twice: list all its values in one", axis.Key)
		}
		if grid, cells = append(grid, axis), cells*len(axis.Values); cells > cellsMax {
			return nil, fmt.Errorf("the grid has more than %d cells: vary fewer settings, or give them fewer values", cellsMax)
		}
	}
	return grid, nil
}

// parseAxis repeats no value before it knows the key, since that may be a password's.
func parseAxis(text string) (axis Axis, err error) {
	name, list, assigned := strings.Cut(text, "=")
	if !assigned {
		return axis, errors.New("it takes KEY=A,B, such as linger.ms=0,5,20, but one has no =")
	}
	axis.Name = strings.TrimSpace(name)
	aliases := map[string]string{
		"record-size": keyRecordSize, "record.size": keyRecordSize,
		"replicas": "topic.replication.factor", "topic.replicas": "topic.replication.factor",
	}
	if axis.Key, err = scenario.FullKey(cmp.Or(aliases[axis.Name], axis.Name)); err != nil {
		return axis, err
	}
	if slices.ContainsFunc(config.List(), func(info config.Info) bool {
		return string(info.Scope)+"."+info.Name == axis.Key && (info.Support != config.Modelled || info.Secret)
	}) {
		return axis, fmt.Errorf("kafsim does not model %s, so all its values would give the same figures", axis.Key)
	}
	seen := map[string]bool{}
	for value := range strings.SplitSeq(list, ",") {
		switch value = strings.TrimSpace(value); {
		case value == "":
			return axis, fmt.Errorf("%s has an empty value", axis.Name)
		case seen[value]:
			return axis, fmt.Errorf("%s has the value %.40q twice", axis.Name, value)
		case axis.Key == keyRate:
			if err := new(Rate).UnmarshalText([]byte(value)); err != nil {
				return axis, err
			}
		}
		seen[value], axis.Values = true, append(axis.Values, value)
	}
	return axis, nil
}

// Find returns the place of the axis with that key, or -1.
func (g Grid) Find(key string) int {
	return slices.IndexFunc(g, func(a Axis) bool { return a.Key == key })
}

// Size is the number of cells.
func (g Grid) Size() int {
	size := 1
	for _, axis := range g {
		size *= len(axis.Values)
	}
	return size
}

// settings are the values of a cell, by the name of their axis.
func (g Grid) settings(cell int) map[string]string {
	settings := map[string]string{}
	for _, axis := range slices.Backward(g) {
		settings[axis.Name], cell = axis.Values[cell%len(axis.Values)], cell/len(axis.Values)
	}
	return settings
}

// Label writes a cell's values as NAME=VALUE words.
func (g Grid) Label(cell *Cell) string {
	words := make([]string, len(g))
	for i, axis := range g {
		words[i] = axis.Name + "=" + cell.Settings[axis.Name]
	}
	return strings.Join(words, " ")
}

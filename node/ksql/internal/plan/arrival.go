package plan

import (
	"fmt"

	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Arrival says that a row reached a step that has state. The order in which rows do
// is the one thing that the input leaves open, so a run that is to be checked writes it down.
type Arrival struct {
	Query, Step string
	Task        int32 // its partition
	Right       bool  // the side of a join
	Time        int64
	Row
}

// Encode returns a record's value.
func (a Arrival) Encode() []byte {
	return value.Append(make([]byte, 0, 128), value.List{
		value.String(a.Query), value.String(a.Step), value.Int(a.Task), value.Bool(a.Right), value.Int(a.Time), a.Key, a.Columns,
	})
}

// DecodeArrival undoes Encode, but gives a null key back as an empty one.
func DecodeArrival(data []byte) (a Arrival, err error) {
	parts, err := format.Internal{}.Deserialize("", data)
	if err != nil || len(parts) != 7 {
		return a, fmt.Errorf("%.40q is not an arrival", data)
	}
	query, _ := parts[0].(value.String)
	step, _ := parts[1].(value.String)
	task, _ := parts[2].(value.Int)
	millis, _ := parts[4].(value.Int)
	a = Arrival{Query: string(query), Step: string(step), Task: int32(task), Right: parts[3] == value.Bool(true), Time: int64(millis)}
	a.Key, _ = parts[5].(value.List)
	a.Columns, _ = parts[6].(value.List)
	return a, nil
}

package plan

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// graceOf is, where none is given, what is left of a day after the window.
func graceOf(given *time.Duration, size time.Duration) time.Duration {
	if given != nil {
		return *given
	}
	return max(24*time.Hour-size, 0)
}

func join(id string, left, right relation, j syntax.Join) relation {
	checkJoin(left, right, j)
	both := relation{columns: slices.Concat(left.columns, right.columns), table: left.table, joined: true}
	leftKey, rightKey := both.sides(j.On, len(left.columns))
	keyType := expr.Compile(leftKey, left.scope).Type
	if other := expr.Compile(rightKey, right.scope).Type; !other.Equal(keyType) {
		j.On.Refuse("the sides of a join need one type, but are %v and %v: use CAST", keyType, other)
	}
	align(id, &left, &right, leftKey, rightKey)
	step := &Join{
		ID: id, Left: left.step, Right: right.step, LeftTable: left.table, RightTable: right.table, KeepLeft: j.KeepLeft, KeepRight: j.KeepRight,
		Key: right.spread, leftWidth: len(left.columns), rightWidth: len(right.columns),
	}
	if w := j.Within; w != nil {
		step.Before, step.After, step.Grace = w.Before, w.After, graceOf(w.Grace, w.Before+w.After)
	}
	both.step, both.spread, both.partitions = step, right.spread, max(left.partitions, right.partitions)

	key := keyColumn{Type: keyType}
	switch leftKeys := append([]*syntax.Expr{leftKey}, left.key[0].equal...); {
	case j.KeepLeft && j.KeepRight:
	case j.KeepLeft:
		key.equal, key.matched = leftKeys, []*syntax.Expr{rightKey}
	case j.KeepRight:
		key.equal, key.matched = []*syntax.Expr{rightKey}, leftKeys
	default:
		key.equal = slices.Concat(leftKeys, []*syntax.Expr{rightKey})
	}
	both.addRowKey(j.Position, key)
	return both
}

// addRowKey makes the join's key a column, which has a name if no other column is equal to it.
func (r *relation) addRowKey(at syntax.Position, key keyColumn) {
	added := column{Field: value.Field{Type: key.Type}, hidden: true}
	if !slices.ContainsFunc(key.equal, func(e *syntax.Expr) bool { return e.Form == syntax.Reference }) {
		added.Name, added.hidden = rowKey, false
		for len(r.find(added.reference(at))) > 0 {
			added.Name += "_1"
		}
		key.equal = slices.Insert(key.equal, 0, added.reference(at))
	}
	r.columns, r.key = append(r.columns, added), []keyColumn{key}
}

func checkJoin(left, right relation, j syntax.Join) {
	switch {
	case slices.ContainsFunc(left.columns, func(c column) bool { return c.source == j.Alias }):
		j.Source.Refuse("there is already a source called %s: give this one an alias", j.Alias)
	case left.windowed || right.windowed:
		j.Refuse("joins of windowed sources are not supported")
	case left.table && !right.table:
		j.Refuse("a table cannot join a stream: put the stream first")
	case right.table && j.Within != nil:
		j.Within.Refuse("WITHIN is only for a join of two streams")
	case !right.table && j.Within == nil:
		j.Refuse("a join of two streams needs WITHIN, as in WITHIN 1 MINUTE GRACE PERIOD 10 SECONDS")
	case right.table && !left.table && j.KeepRight:
		j.Refuse("a stream joins a table only with JOIN or LEFT JOIN")
	}
}

// sides splits a join's condition. The columns of the left side come before the boundary.
func (r relation) sides(on *syntax.Expr, boundary int) (left, right *syntax.Expr) {
	if on.Form != syntax.Operator || on.Text != "=" {
		on.Refuse("ON needs one equality: put other conditions in WHERE")
	}
	uses := func(e *syntax.Expr) (sides [2]bool) {
		expr.Compile(e, func(part *syntax.Expr) (expr.Expr, bool) {
			if part.Form == syntax.Reference {
				sides[min(r.resolve(part)/boundary, 1)] = true
			}
			return r.scope(part)
		})
		return sides
	}
	onlyLeft, onlyRight := [2]bool{true, false}, [2]bool{false, true}
	if left, right = on.Args[0], on.Args[1]; uses(left) == onlyRight {
		left, right = right, left
	}
	if uses(left) != onlyLeft || uses(right) != onlyRight {
		on.Refuse("one side of = must come from the source that is being joined, and the other from those before it")
	}
	return r.qualified(left), r.qualified(right)
}

// qualified spells an expression so that it keeps its meaning when more sources are joined.
func (r relation) qualified(e *syntax.Expr) *syntax.Expr {
	if e.Form == syntax.Reference {
		return r.columns[r.resolve(e)].reference(e.Position)
	}
	spelt := *e
	spelt.Args = nil
	for _, arg := range e.Args {
		spelt.Args = append(spelt.Args, r.qualified(arg))
	}
	return &spelt
}

// align makes equal keys meet in one partition. It leaves the right side where it is if it can, so that a table is not late.
func align(id string, left, right *relation, leftKey, rightKey *syntax.Expr) {
	prepare := func(side *relation, key *syntax.Expr) (rekeyed bool) {
		if rekeyed = !side.isKeyedBy(key); rekeyed && side.table {
			key.Refuse("a table joins only on its primary key, which must be one column")
		} else if rekeyed {
			side.rekey([]*syntax.Expr{key})
		}
		return rekeyed
	}
	leftMoves, rightMoves := prepare(left, leftKey), prepare(right, rightKey)
	if rightMoves || !right.isSteady() {
		right.shuffle(id+"-right", nil)
	}
	if leftMoves || !left.isSteady() || (left.spread == nil) != (right.spread == nil) || left.partitions == 0 {
		left.shuffle(id+"-left", right.spread)
	}
	if left.partitions != 0 && right.partitions != 0 && left.partitions != right.partitions {
		rightKey.Refuse("the sides of a join need as many partitions, but have %d and %d", left.partitions, right.partitions)
	}
}

package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// comparisonsMax bounds the search, which alternatives can make exponential.
const comparisonsMax = 1_000_000

// rules is a JSON Schema or a part of one. Nil allows everything.
type rules = *jsonschema.Schema

var jsonTypes = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

// inclusion asks whether every value that a writer's schema allows is valid for a
// reader's. Its methods return the first obstacle, or nothing. Where it cannot
// tell, it says no, with Confluent's exceptions: oneOf counts as anyOf, a default
// makes up for a required property, and formats are not compared.
type inclusion struct {
	held    map[question]bool // answered with yes, or being answered, which recursive schemas may rely on
	order   []question        // of held
	refuted map[question]string
	steps   int
}

// question may be about the writer's values of one type only.
type question struct {
	reader, writer rules
	only           string
}

func (s *jsonSchema) Obstacles(writer Parsed) []string {
	in := inclusion{held: map[question]bool{}, refuted: map[question]string{}}
	other := writer.(*jsonSchema)
	s.checks.left, other.checks.left = checksMax, checksMax
	switch found := in.accepts("#", s.schema, other.schema); {
	case s.checks.isSpent() || other.checks.isSpent(): // values were then refused unseen, so not even a yes holds
		return []string{obstacle("TOO_COMPLEX", "#", "the schemas' references and alternatives multiply to more than a million checks of their listed values")}
	case found == "":
		return nil
	case in.steps > comparisonsMax:
		return []string{obstacle("TOO_COMPLEX", "#", "the schemas have too many alternatives to be compared")}
	default:
		return []string{found}
	}
}

func (in *inclusion) accepts(path string, reader, writer rules) string {
	return in.answer(path, question{reader: reader, writer: writer})
}

func (in *inclusion) answer(path string, q question) string {
	if allowsAll(q.reader) || allowsNothing(q.writer) || in.held[q] {
		return ""
	}
	if in.steps++; in.steps > comparisonsMax {
		return "out of steps"
	}
	if found := in.refuted[q]; found != "" {
		return found
	}
	mark := len(in.order)
	in.held[q], in.order = true, append(in.order, q)
	found := in.examine(path, q)
	if found != "" { // whatever was concluded since may have relied on it
		for _, doubtful := range in.order[mark:] {
			delete(in.held, doubtful)
		}
		in.order, in.refuted[q] = in.order[:mark], found
	}
	return found
}

func allowsAll(r rules) bool     { return r == nil || r.Bool != nil && *r.Bool }
func allowsNothing(r rules) bool { return r != nil && r.Bool != nil && !*r.Bool }

// conjuncts are the other schemas that a value must also satisfy.
func conjuncts(r rules) []rules {
	parts := append([]rules{r.Ref, r.RecursiveRef}, r.AllOf...)
	if r.DynamicRef != nil {
		parts = append(parts, r.DynamicRef.Ref)
	}
	return slices.DeleteFunc(parts, allowsAll)
}

// examine tries the writer as a whole, and then each part that alone restricts it.
func (in *inclusion) examine(path string, q question) string {
	if q.writer == nil {
		q.writer = &jsonschema.Schema{}
	}
	if q.writer.Const != nil || q.writer.Enum != nil {
		return acceptsValues(path, q.reader, q.writer)
	}
	found := in.asAWhole(path, q)
	for _, part := range conjuncts(q.writer) {
		if found != "" {
			found = nearer(q.writer, found, in.answer(path, question{q.reader, part, q.only}))
		}
	}
	for _, branches := range [][]rules{q.writer.AnyOf, q.writer.OneOf} {
		if found != "" && len(branches) > 0 {
			found = nearer(q.writer, found, firstOf(branches, func(branch rules) string { return in.answer(path, question{q.reader, branch, q.only}) }))
		}
	}
	return found
}

// nearer chooses between the obstacles of a writer's own keywords and of its part.
func nearer(writer rules, own, part string) string {
	if part == "" || writer.Types == nil {
		return part
	}
	return own
}

func firstOf[T any](items []T, examine func(T) string) string {
	for _, item := range items {
		if found := examine(item); found != "" {
			return found
		}
	}
	return ""
}

func acceptsValues(path string, reader, writer rules) string {
	var values []any
	if writer.Const != nil {
		values = []any{*writer.Const}
	} else {
		values = writer.Enum.Values
	}
	return firstOf(values, func(value any) string {
		if writer.Validate(value) == nil && reader.Validate(value) != nil {
			return obstacle("ENUM_ARRAY_NARROWED", path, fmt.Sprintf("the reader does not allow the value %v", value))
		}
		return ""
	})
}

func (in *inclusion) asAWhole(path string, q question) string {
	types := typesOf(q.writer)
	if q.only != "" {
		types = slices.DeleteFunc(types, func(name string) bool { return name != q.only })
	}
	if len(types) == 0 {
		return ""
	}
	if found := firstOf(types, func(name string) string { return in.keywords(path, q.reader, q.writer, name) }); found != "" {
		return found
	}
	return cmp.Or(
		firstOf(conjuncts(q.reader), func(part rules) string { return in.answer(path, question{part, q.writer, q.only}) }),
		firstOf(types, func(name string) string {
			return cmp.Or(in.someBranch(path, q.reader.AnyOf, q.writer, name), in.someBranch(path, q.reader.OneOf, q.writer, name))
		}),
		in.conditions(path, q.reader, q.writer),
	)
}

// typesOf lists the types that a schema's own keyword allows. Here "number" leaves out the integers.
func typesOf(r rules) []string {
	if r.Types == nil {
		return slices.Clone(jsonTypes)
	}
	types := r.Types.ToStrings()
	if slices.Contains(types, "number") && !slices.Contains(types, "integer") {
		types = append(types, "integer")
	}
	return types
}

// someBranch has one of the reader's alternatives take the writer's values of a type, or one take each of the writer's.
func (in *inclusion) someBranch(path string, branches []rules, writer rules, only string) string {
	taken := func(w rules) bool {
		return slices.ContainsFunc(branches, func(branch rules) bool { return in.answer(path, question{branch, w, only}) == "" })
	}
	allTaken := func(alternatives []rules) bool {
		return len(alternatives) > 0 && !slices.ContainsFunc(alternatives, func(w rules) bool { return !taken(w) })
	}
	if len(branches) == 0 || taken(writer) || allTaken(writer.AnyOf) || allTaken(writer.OneOf) {
		return ""
	}
	return obstacle("SUM_TYPE_NARROWED", path, "none of the reader's alternatives takes every "+only+" of the writer")
}

func (in *inclusion) conditions(path string, reader, writer rules) string {
	if reader.Not != nil && !allowsNothing(reader.Not) && (writer.Not == nil || in.accepts(path, writer.Not, reader.Not) != "") {
		return obstacle("NOT_TYPE_EXTENDED", path, "the reader excludes more than the writer")
	}
	if reader.If == nil || in.accepts(path, reader.Then, writer) == "" && in.accepts(path, reader.Else, writer) == "" {
		return ""
	}
	if writer.If == nil || in.accepts(path, reader.If, writer.If) != "" || in.accepts(path, writer.If, reader.If) != "" {
		return obstacle("COMBINED_TYPE_CHANGED", path, "the reader has a condition that the writer lacks")
	}
	return cmp.Or(in.accepts(path+"/then", reader.Then, writer.Then), in.accepts(path+"/else", reader.Else, writer.Else))
}

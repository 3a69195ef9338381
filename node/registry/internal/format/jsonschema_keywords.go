package format

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// keywords compares the schemas' own keywords, for the values of one type.
func (in *inclusion) keywords(path string, r, w rules, name string) string {
	switch {
	case allowsNothing(r) || !slices.Contains(typesOf(r), name):
		return obstacle("TYPE_CHANGED", path, "the writer allows the type "+name+" and the reader does not")
	case (r.Const != nil || r.Enum != nil) && !takesEvery(r, name):
		return obstacle("ENUM_ARRAY_NARROWED", path, "the reader lists its values and the writer does not")
	}
	switch name {
	case "integer", "number":
		return compareNumbers(path, r, w, name == "integer")
	case "string":
		if r.Pattern != nil && (w.Pattern == nil || w.Pattern.String() != r.Pattern.String()) {
			return obstacle("PATTERN_CHANGED", path, "the reader has a pattern that the writer lacks")
		}
		return compareSizes(path, "LENGTH", r.MinLength, r.MaxLength, w.MinLength, w.MaxLength)
	case "array":
		return in.arrays(path, r, w)
	case "object":
		return in.objects(path, r, w)
	}
	return ""
}

// takesEvery reports whether a list of values holds all that a type has.
func takesEvery(r rules, name string) bool {
	return name == "null" && r.Validate(nil) == nil || name == "boolean" && r.Validate(true) == nil && r.Validate(false) == nil
}

func orZero(count *int) int {
	if count == nil {
		return 0
	}
	return *count
}

func compareSizes(path, what string, readerMin, readerMax, writerMin, writerMax *int) string {
	switch {
	case orZero(readerMin) > orZero(writerMin):
		return obstacle("MIN_"+what+"_INCREASED", path, fmt.Sprintf("the reader demands at least %d and the writer does not", *readerMin))
	case readerMax != nil && (writerMax == nil || *writerMax > *readerMax):
		return obstacle("MAX_"+what+"_DECREASED", path, fmt.Sprintf("the reader allows at most %d and the writer more", *readerMax))
	}
	return ""
}

func compareNumbers(path string, r, w rules, whole bool) string {
	// within takes the direction in which values are allowed, and the writer's bounds on that side.
	within := func(bound *big.Rat, strict bool, inward int, inclusive, exclusive *big.Rat) bool {
		return bound == nil || exclusive != nil && exclusive.Cmp(bound) != -inward ||
			inclusive != nil && (inclusive.Cmp(bound) == inward || !strict && inclusive.Cmp(bound) == 0)
	}
	divides := func(step *big.Rat) bool { return step != nil && new(big.Rat).Quo(step, r.MultipleOf).IsInt() }
	switch {
	case !within(r.Minimum, false, +1, w.Minimum, w.ExclusiveMinimum) || !within(r.ExclusiveMinimum, true, +1, w.Minimum, w.ExclusiveMinimum):
		return obstacle("MINIMUM_INCREASED", path, "the writer allows lower numbers than the reader")
	case !within(r.Maximum, false, -1, w.Maximum, w.ExclusiveMaximum) || !within(r.ExclusiveMaximum, true, -1, w.Maximum, w.ExclusiveMaximum):
		return obstacle("MAXIMUM_DECREASED", path, "the writer allows higher numbers than the reader")
	case r.MultipleOf != nil && !divides(w.MultipleOf) && (!whole || !divides(big.NewRat(1, 1))):
		return obstacle("MULTIPLE_OF_CHANGED", path, "the writer allows numbers that are no multiple of "+r.MultipleOf.RatString())
	}
	return ""
}

// asRules reads a keyword that may be a schema or a boolean.
func asRules(keyword any) rules {
	if allowed, ok := keyword.(bool); ok {
		return &jsonschema.Schema{Bool: &allowed}
	}
	r, _ := keyword.(rules)
	return r
}

func tupleOf(r rules) []rules {
	if tuple, ok := r.Items.([]rules); ok {
		return tuple
	}
	return r.PrefixItems
}

// itemAt is what an array's element must satisfy.
func itemAt(r rules, index int) rules {
	if tuple := tupleOf(r); index < len(tuple) {
		return tuple[index]
	}
	if _, isTuple := r.Items.([]rules); isTuple {
		return cmp.Or(asRules(r.AdditionalItems), r.UnevaluatedItems)
	}
	return cmp.Or(asRules(r.Items), r.Items2020, r.UnevaluatedItems)
}

func (in *inclusion) arrays(path string, r, w rules) string {
	if r.UniqueItems && !w.UniqueItems {
		return obstacle("UNIQUE_ITEMS_ADDED", path, "the reader demands unique items and the writer does not")
	}
	for index := range 1 + max(len(tupleOf(r)), len(tupleOf(w))) {
		if w.MaxItems != nil && index >= *w.MaxItems {
			break
		}
		if found := in.accepts(path+"/items", itemAt(r, index), itemAt(w, index)); found != "" {
			return found
		}
	}
	if r.Contains != nil {
		if w.Contains == nil || in.accepts(path, r.Contains, w.Contains) != "" || r.MaxContains != nil && in.accepts(path, w.Contains, r.Contains) != "" {
			return obstacle("CONTAINS_CHANGED", path, "the reader demands an item that the writer does not")
		}
		if found := compareSizes(path, "CONTAINS", cmp.Or(r.MinContains, new(1)), r.MaxContains, cmp.Or(w.MinContains, new(1)), w.MaxContains); found != "" {
			return found
		}
	}
	return compareSizes(path, "ITEMS", r.MinItems, r.MaxItems, w.MinItems, w.MaxItems)
}

func (in *inclusion) objects(path string, r, w rules) string {
	names := append(slices.Sorted(maps.Keys(r.Properties)), slices.Sorted(maps.Keys(w.Properties))...)
	return cmp.Or(
		firstOf(names, func(name string) string { return in.property(path+"/properties/"+name, r, w, name) }),
		firstOf(r.Required, func(name string) string {
			if property := r.Properties[name]; slices.Contains(w.Required, name) || property != nil && property.Default != nil {
				return ""
			}
			return obstacle("REQUIRED_ATTRIBUTE_ADDED", path+"/required/"+name, "the reader requires a property without a default that the writer does not")
		}),
		in.unnamedProperties(path, r, w),
		in.accepts(path+"/propertyNames", r.PropertyNames, w.PropertyNames),
		in.dependencies(path+"/dependencies/", r, w),
		compareSizes(path, "PROPERTIES", r.MinProperties, r.MaxProperties, w.MinProperties, w.MaxProperties),
	)
}

func patternsOf(r rules) []jsonschema.Regexp {
	return slices.SortedFunc(maps.Keys(r.PatternProperties), func(a, b jsonschema.Regexp) int { return cmp.Compare(a.String(), b.String()) })
}

func additionalOf(r rules) rules {
	return cmp.Or(asRules(r.AdditionalProperties), r.UnevaluatedProperties)
}

// rulesFor lists all that a property of that name must satisfy.
func rulesFor(r rules, name string) (all []rules) {
	if property := r.Properties[name]; property != nil {
		all = append(all, property)
	}
	for _, pattern := range patternsOf(r) {
		if pattern.MatchString(name) {
			all = append(all, r.PatternProperties[pattern])
		}
	}
	if len(all) == 0 {
		return []rules{additionalOf(r)}
	}
	return all
}

func (in *inclusion) property(path string, r, w rules, name string) string {
	written := rulesFor(w, name)
	return firstOf(rulesFor(r, name), func(demand rules) string {
		switch {
		case slices.ContainsFunc(written, func(given rules) bool { return in.accepts(path, demand, given) == "" }):
			return ""
		case w.Properties[name] == nil && allowsAll(written[0]):
			return obstacle("PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", path, "the reader restricts a property for which the writer's open content model allows anything")
		case r.Properties[name] == nil && allowsNothing(demand):
			return obstacle("PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", path, "the writer has a property that the reader's closed content model does not allow")
		}
		return in.accepts(path, demand, written[0])
	})
}

// unnamedProperties takes any two different patterns to overlap.
func (in *inclusion) unnamedProperties(path string, r, w rules) string {
	find := func(in rules, wanted jsonschema.Regexp) rules {
		patterns := patternsOf(in)
		if i := slices.IndexFunc(patterns, func(p jsonschema.Regexp) bool { return p.String() == wanted.String() }); i >= 0 {
			return in.PatternProperties[patterns[i]]
		}
		return nil
	}
	anyWritten, unmatched := []rules{additionalOf(w)}, []rules{additionalOf(w)}
	for _, pattern := range patternsOf(w) {
		if anyWritten = append(anyWritten, w.PatternProperties[pattern]); find(r, pattern) == nil {
			unmatched = append(unmatched, w.PatternProperties[pattern])
		}
	}
	if firstOf(unmatched, func(given rules) string { return in.accepts(path, additionalOf(r), given) }) != "" {
		return obstacle("ADDITIONAL_PROPERTIES_NARROWED", path+"/additionalProperties", "the writer allows further properties that the reader does not")
	}
	return firstOf(patternsOf(r), func(pattern jsonschema.Regexp) string {
		written := anyWritten
		if same := find(w, pattern); same != nil {
			written = []rules{same}
		}
		return firstOf(written, func(given rules) string {
			return in.accepts(path+"/patternProperties/"+pattern.String(), r.PatternProperties[pattern], given)
		})
	})
}

// dependenciesOf joins the spellings of the drafts.
func dependenciesOf(r rules, name string) (required []string, demand rules) {
	required, _ = r.Dependencies[name].([]string)
	return slices.Concat(required, r.DependentRequired[name]), cmp.Or(r.DependentSchemas[name], asRules(r.Dependencies[name]))
}

func (in *inclusion) dependencies(path string, r, w rules) string {
	names := slices.Concat(slices.Sorted(maps.Keys(r.Dependencies)), slices.Sorted(maps.Keys(r.DependentRequired)), slices.Sorted(maps.Keys(r.DependentSchemas)))
	return firstOf(names, func(name string) string {
		required, demand := dependenciesOf(r, name)
		promised, given := dependenciesOf(w, name)
		if slices.ContainsFunc(required, func(other string) bool {
			return !slices.Contains(promised, other) && !slices.Contains(w.Required, other)
		}) {
			return obstacle("DEPENDENCY_ARRAY_EXTENDED", path+name, "the reader requires more along with this property than the writer")
		}
		return in.answer(path+name, question{demand, given, "object"})
	})
}

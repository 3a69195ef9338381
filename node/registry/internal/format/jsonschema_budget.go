package format

import (
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// checksMax is for one comparison, or for one value, which gets checksPerByte more for its size.
	checksMax     = 1_000_000
	checksPerByte = 10
)

var errTooManyChecks = errors.New("the schema is too complex to validate it: its references and alternatives multiply to more than a million checks")

// budget bounds validation. The validator follows a $ref anew each time that it
// meets one, so a few dozen definitions that each use the next twice would stall it.
type budget struct{ left int }

func (b *budget) isSpent() bool { return b.left < 0 }

// meter has each part of a schema draw on the budget, and fail once that is spent.
// It poses as the part's format, the one hook that runs before the validator descends.
func (b *budget) meter(root rules) {
	seen := map[rules]bool{nil: true}
	for todo := []rules{root}; len(todo) > 0; todo = todo[1:] {
		r := todo[0]
		if seen[r] {
			continue
		}
		seen[r], todo = true, append(todo, partsOf(r)...)
		cost, own := 1+len(r.AllOf)+len(r.AnyOf)+len(r.OneOf), r.Format
		r.Format = &jsonschema.Format{Validate: func(value any) error {
			if b.left -= cost; b.isSpent() {
				return errTooManyChecks
			} else if own == nil {
				return nil
			}
			return own.Validate(value)
		}}
		if own != nil {
			r.Format.Name = own.Name
		}
	}
}

// partsOf lists the schemas that one applies, in no order. Some are nil.
func partsOf(r rules) []rules {
	parts := slices.Concat(conjuncts(r), r.AnyOf, r.OneOf, tupleOf(r), []rules{
		r.Not, r.If, r.Then, r.Else, r.PropertyNames, asRules(r.AdditionalProperties), r.UnevaluatedProperties,
		r.Contains, asRules(r.Items), asRules(r.AdditionalItems), r.Items2020, r.UnevaluatedItems,
	})
	// unordered: each part is metered by itself
	for _, part := range r.Properties {
		parts = append(parts, part)
	}
	// unordered: likewise
	for _, part := range r.PatternProperties {
		parts = append(parts, part)
	}
	// unordered: likewise
	for _, part := range r.DependentSchemas {
		parts = append(parts, part)
	}
	// unordered: likewise
	for _, part := range r.Dependencies {
		parts = append(parts, asRules(part))
	}
	return parts
}

// validate checks a document that was read from that many bytes.
func (s *jsonSchema) validate(document any, size int) error {
	s.checks.left = checksMax + checksPerByte*size
	err := s.schema.Validate(document)
	if s.checks.isSpent() {
		return errTooManyChecks
	}
	return err
}

package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/kafsim/kafsim/workloads/nemesis"
)

// setter reads one value, and describes those that it takes.
type setter struct {
	set   func(text string) error
	takes *schema
}

func setText[S ~string](field *S) setter {
	return setter{takes: typed("string"), set: func(text string) error {
		*field = S(text)
		return nil
	}}
}

func setNumber[N int | int64 | uint32](field *N, least, most int64) setter {
	return setter{takes: between(least, most), set: func(text string) error {
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || number < least || number > most {
			return fmt.Errorf("must be a whole number from %d to %d, but is %.24q", least, most, text)
		}
		*field = N(number)
		return nil
	}}
}

func setBool(field *bool) setter {
	return setter{takes: typed("boolean"), set: func(text string) error {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			*field = true
		case "false", "no", "off":
			*field = false
		default:
			return errors.New("must be true or false")
		}
		return nil
	}}
}

func setDuration(field *nemesis.Duration) setter {
	return setter{takes: definition("time"), set: func(text string) error { return field.UnmarshalText([]byte(text)) }}
}

func setSpan[D ~int64](field *D, least, most time.Duration) setter {
	return setter{takes: definition("time"), set: func(text string) error {
		parsed, err := time.ParseDuration(text)
		if err != nil || parsed < least || parsed > most {
			return fmt.Errorf("must be a time from %s to %s, such as 90s or 5m, but is %.24q", brief(least), brief(most), text)
		}
		*field = D(parsed)
		return nil
	}}
}

func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func setChoice[S ~string](field *S, choices ...S) setter {
	names := namesOf(choices, func(choice S) S { return choice })
	return setter{takes: &schema{Enum: names}, set: func(text string) error {
		if !slices.Contains(names, text) {
			return fmt.Errorf("cannot be %.24q%s", text, suggest(text, names))
		}
		*field = S(text)
		return nil
	}}
}

func namesOf[T any, S ~string](items []T, name func(T) S) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = string(name(item))
	}
	return names
}

// suggest ends the message about an unknown name: with the known name that it
// most likely means, or else with all of them.
func suggest(typed string, known []string) string {
	if best := nearest(typed, known); best != "" {
		return ": did you mean " + best + "?"
	}
	return ": use one of " + strings.Join(known, ", ")
}

// nearest is the known name that was probably meant, or empty.
func nearest(typed string, known []string) string {
	typed = strings.ToLower(typed[:min(len(typed), nameLengthMax)])
	best, bestDistance := "", min(3, 1+len(typed)/2)
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(typed, name); distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

package scenario

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/kafsim/kafsim/workloads/nemesis"
)

func setText[S ~string](field *S) func(string) error {
	return func(text string) error {
		*field = S(text)
		return nil
	}
}

func setNumber[N int | int64 | uint32](field *N, least, most int64) func(string) error {
	return func(text string) error {
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || number < least || number > most {
			return fmt.Errorf("must be a whole number from %d to %d, but is %.24q", least, most, text)
		}
		*field = N(number)
		return nil
	}
}

func setBool(field *bool) func(string) error {
	return func(text string) error {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			*field = true
		case "false", "no", "off":
			*field = false
		default:
			return errors.New("must be true or false")
		}
		return nil
	}
}

func setDuration(field *nemesis.Duration) func(string) error {
	return func(text string) error { return field.UnmarshalText([]byte(text)) }
}

func setSpan[D ~int64](field *D, least, most time.Duration) func(string) error {
	return func(text string) error {
		parsed, err := time.ParseDuration(text)
		if err != nil || parsed < least || parsed > most {
			return fmt.Errorf("must be a time from %s to %s, such as 90s or 5m, but is %.24q", brief(least), brief(most), text)
		}
		*field = D(parsed)
		return nil
	}
}

func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func setChoice[S ~string](field *S, choices ...S) func(string) error {
	return func(text string) error {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = string(choice); text == names[i] {
				*field = choice
				return nil
			}
		}
		return fmt.Errorf("cannot be %.24q%s", text, suggest(text, names))
	}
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

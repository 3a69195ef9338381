package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// wrapperPattern is what frameworks and container images put before a setting's name.
	wrapperPattern = regexp.MustCompile(`(?i)^((spring|kafka|cfg|properties|override|broker|topic|producer|consumer)[._-])+`)
	// suffixPattern is the last word that people leave off.
	suffixPattern = regexp.MustCompile(`\.(ms|seconds|bytes|enable|type)$`)
)

// Nearest returns the known name that typed most likely means: one that differs
// in case, separators, a wrapping prefix, a last word such as "ms", or a slip
// or two of the fingers. Of equally near names, it returns the first.
func Nearest(typed string, known []string) (string, bool) {
	const lengthMax = 128
	if len(typed) > lengthMax {
		return "", false
	}
	whole, unwrapped := squash(typed), squash(wrapperPattern.ReplaceAllString(typed, ""))
	best, bestCost := "", 3
	for _, name := range known {
		squashed := squash(name)
		cost := slips(whole, squashed)
		if cost > 0 && (unwrapped == squashed || isStem(whole, squashed, name)) {
			cost = 1
		}
		// Two slips in a short name make another word.
		if cost < bestCost && (cost < 2 || len(squashed) > 10) {
			best, bestCost = name, cost
		}
	}
	return best, best != ""
}

func isStem(stem, squashed, name string) bool {
	return strings.HasPrefix(squashed, stem) && stem == squash(suffixPattern.ReplaceAllString(name, ""))
}

// slips is the edit distance, at least 3 if large, with a swap of two letters counted once.
func slips(a, b string) int {
	if len(a) > len(b)+2 || len(b) > len(a)+2 {
		return 3
	}
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return distance
}

// squash keeps the letters and digits, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9') {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

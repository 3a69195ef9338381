package reports

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kafsim/kafsim/internal/quote"
)

// Printable spells out whatever in text could steer a terminal or hide from a
// reader: control characters, line breaks, and marks that reorder text.
func Printable(text string) string { return quote.Printable(text) }

func shellLine(words ...string) string { return quote.ShellLine(words...) }

// number groups the digits of a count.
func number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// span writes a time to the second, such as "1h 5m".
func span(d time.Duration) string {
	seconds := int(d.Round(time.Second) / time.Second)
	var parts []string
	for i, amount := range []int{seconds / 3600, seconds / 60 % 60, seconds % 60} {
		if amount > 0 {
			parts = append(parts, number(amount)+"hms"[i:i+1])
		}
	}
	return cmp.Or(strings.Join(parts, " "), "0s")
}

// tally writes counts by name, the largest first.
func tally[K ~string](counts map[K]int) []string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = string(name) + " " + number(counts[name])
	}
	return items
}

// few keeps the start of a long list.
func few(items []string, lengthMax int) string {
	if len(items) <= lengthMax {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:lengthMax], ", ") + " and " + number(len(items)-lengthMax) + " more"
}

// capital begins a sentence.
func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

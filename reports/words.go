package reports

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable spells out whatever in text could steer a terminal or hide from a
// reader: control characters, line breaks, and marks that reorder text.
func Printable(text string) string {
	var printable strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			printable.WriteRune(r)
		} else {
			printable.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return printable.String()
}

var bareWordPattern = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// shellLine quotes words so that a shell gives them back as they are.
func shellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case bareWordPattern.MatchString(word):
			quoted[i] = word
		case Printable(word) == word:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = "$'" + escapeBytes(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func escapeBytes(word string) string {
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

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

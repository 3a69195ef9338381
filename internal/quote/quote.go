// Package quote keeps a user's text mere text, on a terminal and in a shell.
package quote

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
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

// ShellLine quotes words so that a shell gives them back as they are.
func ShellLine(words ...string) string {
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

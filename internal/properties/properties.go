// Package properties parses Java's .properties format and keeps line numbers.
package properties

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Property is one key and its value, with escapes resolved.
type Property struct {
	Key   string
	Value string
	Line  int // where the key stands, counted from 1
}

// SyntaxError is the only mistake that the format allows: a bad \u escape.
// It quotes nothing, since the line may hold a password.
type SyntaxError struct{ Line int }

func (e *SyntaxError) Error() string {
	return fmt.Sprintf(`%d: \u must be followed by four hexadecimal digits; write a backslash, as in a Windows path, as \\`, e.Line)
}

const blanks = " \t\f"

// Parse returns the properties of text, whose lines end in "\n", in order and
// with duplicates. It never expands a ${placeholder}.
func Parse(text string) ([]Property, error) {
	var (
		properties []Property
		logical    strings.Builder // the lines that backslashes have joined so far
		start      int
	)
	// The added line ends a continuation on the last one.
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimLeft(line, blanks)
		if logical.Len() == 0 {
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			start = i + 1
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			logical.WriteString(line[:len(line)-1])
			continue
		}
		logical.WriteString(line)
		rawKey, rawValue := split(logical.String())
		logical.Reset()
		key, keyOK := unescape(rawKey)
		value, valueOK := unescape(rawValue)
		if !keyOK || !valueOK {
			return nil, &SyntaxError{start}
		}
		properties = append(properties, Property{key, value, start})
	}
	return properties, nil
}

// split cuts a line at the first '=', ':' or blank that is not escaped.
func split(line string) (key, value string) {
	for i := 0; i < len(line); i++ {
		if line[i] == '\\' {
			i++
		} else if strings.IndexByte("=:"+blanks, line[i]) >= 0 {
			value = strings.TrimLeft(line[i:], blanks)
			if value != "" && (value[0] == '=' || value[0] == ':') {
				value = strings.TrimLeft(value[1:], blanks)
			}
			return line[:i], value
		}
	}
	return line, ""
}

// unescape works in UTF-16, as Java does, so that two \u escapes can make one character.
func unescape(raw string) (string, bool) {
	if !strings.Contains(raw, `\`) {
		return raw, true
	}
	units := utf16.Encode([]rune(raw))
	out := units[:0]
	for i := 0; i < len(units); i++ {
		unit := units[i]
		if unit == '\\' && i+1 < len(units) {
			i++
			unit = units[i]
			if at := strings.IndexRune("tnrf", rune(unit)); at >= 0 {
				unit = uint16("\t\n\r\f"[at])
			} else if unit == 'u' {
				if i+4 >= len(units) {
					return "", false
				}
				code, err := strconv.ParseUint(string(utf16.Decode(units[i+1:i+5])), 16, 16)
				if err != nil {
					return "", false
				}
				unit = uint16(code)
				i += 4
			}
		}
		out = append(out, unit)
	}
	return string(utf16.Decode(out)), true
}

package expr

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func timeFunctions() functions {
	recast := func(from, to value.Type) func(call) Expr {
		return func(c call) Expr { return c.takes(0, from).total(to, earliest) }
	}
	layoutOf := func(c call) Layout {
		if zone := str(c.setting(2, text, value.String("UTC"))); zone != "UTC" && zone != "GMT" {
			c.args[2].Refuse("time zones other than UTC are not supported")
		}
		return NewLayout(c.args[1].Position, str(c.setting(1, text, nil)))
	}
	format := func(from value.Type) func(call) Expr {
		return func(c call) Expr {
			layout := layoutOf(c.takes(1, from, text, text))
			return c.total(text, func(a value.List) value.Value { return layout.Format(a[0].(value.Int)) })
		}
	}
	parse := func(to value.Type) func(call) Expr {
		return func(c call) Expr {
			layout := layoutOf(c.takes(1, text, text, text))
			return c.strict(to, func(a value.List) (value.Value, error) { return layout.Parse(a[0].(value.String)) })
		}
	}
	return functions{
		"FROM_UNIXTIME": recast(bigint, timestamp), "UNIX_TIMESTAMP": recast(timestamp, bigint),
		"FORMAT_TIMESTAMP": format(timestamp), "TIMESTAMPTOSTRING": format(bigint),
		"PARSE_TIMESTAMP": parse(timestamp), "STRINGTOTIMESTAMP": parse(bigint),
	}
}

// Layout is one of Java's patterns of a time, as Go spells it.
type Layout string

var (
	layoutPartPattern = regexp.MustCompile(`(?s)'[^']*'|[.,]S+|y+|M+|d+|H+|h+|m+|s+|E+|X+|.`)
	// Go cannot quote what it would take for a part of the time.
	verbatimPattern = regexp.MustCompile(`^[ T:/,.()@|\-]+$|^'[ TZat]+'$`)
	layoutParts     = map[string]string{
		"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2", "EEEE": "Monday", "EEE": "Mon",
		"HH": "15", "hh": "03", "h": "3", "mm": "04", "ss": "05", "a": "PM", ".SSS": ".000", ",SSS": ",000", ".SSSSSS": ".000000",
		"X": "Z07", "XX": "Z0700", "XXX": "Z07:00", "Z": "-0700",
	}
)

// NewLayout translates a pattern, or refuses it.
func NewLayout(at syntax.Position, pattern string) Layout {
	return Layout(layoutPartPattern.ReplaceAllStringFunc(pattern, func(part string) string {
		if known, found := layoutParts[part]; found {
			return known
		}
		if !verbatimPattern.MatchString(part) {
			at.Refuse("%.20q is not supported in the pattern of a time", part)
		}
		return strings.Trim(part, "'")
	}))
}

// Format spells Unix milliseconds, in UTC.
func (l Layout) Format(millis value.Int) value.String {
	return value.String(time.UnixMilli(int64(millis)).UTC().Format(string(l)))
}

// Parse gives Unix milliseconds.
func (l Layout) Parse(text value.String) (value.Value, error) {
	instant, err := time.ParseInLocation(string(l), string(text), time.UTC)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a time of the given pattern", text)
	}
	return value.Int(instant.UnixMilli()), nil
}

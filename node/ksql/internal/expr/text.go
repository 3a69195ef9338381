package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// textBytesMax keeps nested calls from growing a string without bound.
const textBytesMax = 16 << 20

var errTooLong = errors.New("the string would be longer than 16 MiB")

func textFunctions() functions {
	plain := func(change func(string) string) func(call) Expr {
		return func(c call) Expr {
			return c.takes(0, text).total(text, func(a value.List) value.Value { return value.String(change(str(a[0]))) })
		}
	}
	return functions{
		"UCASE": plain(strings.ToUpper), "LCASE": plain(strings.ToLower), "TRIM": plain(strings.TrimSpace),
		"LEN": func(c call) Expr {
			return c.takes(0, text).total(integer, func(a value.List) value.Value { return value.Int(utf8.RuneCountInString(str(a[0]))) })
		},
		"INSTR": func(c call) Expr {
			return c.takes(0, text, text).total(integer, func(a value.List) value.Value {
				if before, _, found := strings.Cut(str(a[0]), str(a[1])); found {
					return value.Int(utf8.RuneCountInString(before) + 1)
				}
				return value.Int(0)
			})
		},
		"SUBSTRING": func(c call) Expr { return c.takes(1, text, integer, integer).total(text, substring) },
		"SPLIT": func(c call) Expr {
			return c.takes(0, text, text).total(value.ArrayOf(text), func(a value.List) value.Value {
				parts := value.List{}
				for part := range strings.SplitSeq(str(a[0]), str(a[1])) {
					parts = append(parts, value.String(part))
				}
				return parts
			})
		},
		"REPLACE": func(c call) Expr {
			return c.takes(0, text, text, text).strict(text, func(a value.List) (value.Value, error) {
				if len(str(a[0]))+strings.Count(str(a[0]), str(a[1]))*len(str(a[2])) > textBytesMax {
					return nil, errTooLong
				}
				return value.String(strings.ReplaceAll(str(a[0]), str(a[1]), str(a[2]))), nil
			})
		},
		"CONCAT": call.concat, "CONCAT_WS": call.concat, "LPAD": call.pad, "RPAD": call.pad, "LIKE": call.like,
		"REGEXP_EXTRACT": call.extract, "REGEXP_REPLACE": call.substitute, "EXTRACTJSONFIELD": call.jsonField,
	}
}

func substring(a value.List) value.Value {
	characters, start := []rune(str(a[0])), num(a[1])-1
	if start < -1 {
		start += len(characters) + 1
	}
	characters = characters[min(max(start, 0), len(characters)):]
	if len(a) > 2 {
		characters = characters[:min(max(num(a[2]), 0), len(characters))]
	}
	return value.String(characters)
}

// concat skips NULLs.
func (c call) concat() Expr {
	c.count(1, math.MaxInt).takes(0, slices.Repeat([]value.Type{text}, len(c.args))...)
	return c.lenient(text, func(a value.List) (value.Value, error) {
		switch {
		case c.name != "CONCAT_WS":
			return joined(withoutNulls(a), "")
		case a[0] == nil:
			return nil, nil
		}
		return joined(withoutNulls(a[1:]), str(a[0]))
	})
}

func joined(parts value.List, separator string) (value.Value, error) {
	texts, size := make([]string, len(parts)), 0
	for i, part := range parts {
		if texts[i], size = str(part), size+len(str(part))+len(separator); size > textBytesMax {
			return nil, errTooLong
		}
	}
	return value.String(strings.Join(texts, separator)), nil
}

func (c call) pad() Expr {
	return c.takes(0, text, integer, text).strict(text, func(a value.List) (value.Value, error) {
		characters, length, padding := []rune(str(a[0])), num(a[1]), []rune(str(a[2]))
		switch missing := length - len(characters); {
		case length < 0 || len(padding) == 0:
			return nil, nil
		case length > textBytesMax:
			return nil, errTooLong
		case missing <= 0:
			return value.String(characters[:length]), nil
		default:
			padding = slices.Repeat(padding, missing/len(padding)+1)[:missing]
		}
		if c.name == "LPAD" {
			return value.String(slices.Concat(padding, characters)), nil
		}
		return value.String(slices.Concat(characters, padding)), nil
	})
}

func (c call) like() Expr {
	escape := str(c.takes(0, text, text, text).setting(2, text, nil))
	var known value.Value // the pattern that was last compiled
	var pattern *regexp.Regexp
	return c.strict(boolean, func(a value.List) (_ value.Value, err error) {
		if a[1] != known {
			if pattern, err = regexp.Compile(likeAsRegexp(str(a[1]), escape)); err != nil {
				known = nil
				return nil, err
			}
			known = a[1]
		}
		return value.Bool(pattern.MatchString(str(a[0]))), nil
	})
}

func likeAsRegexp(pattern, escape string) string {
	parts, escaped := []string{"(?s)^"}, false
	for character := range strings.SplitSeq(pattern, "") {
		switch {
		case !escaped && character == escape:
			escaped = true
		case !escaped && character == "%":
			parts = append(parts, ".*")
		case !escaped && character == "_":
			parts = append(parts, ".")
		default:
			parts, escaped = append(parts, regexp.QuoteMeta(character)), false
		}
	}
	return strings.Join(append(parts, "$"), "")
}

func (c call) pattern(index int) *regexp.Regexp {
	pattern, err := regexp.Compile(str(c.setting(index, text, nil)))
	if err != nil {
		c.args[index].Refuse("%v", err)
	}
	return pattern
}

func (c call) extract() Expr {
	pattern, group := c.takes(1, text, text, integer).pattern(0), num(c.setting(2, integer, value.Int(0)))
	if group < 0 || group > pattern.NumSubexp() {
		c.args[2].Refuse("the pattern has no group %d", group)
	}
	return c.total(text, func(a value.List) value.Value {
		if match := pattern.FindStringSubmatchIndex(str(a[1])); match != nil && match[2*group] >= 0 {
			return a[1].(value.String)[match[2*group]:match[2*group+1]]
		}
		return nil
	})
}

// specialPattern finds what is special in Java's replacements: an escape, a group by its number or its name, or a stray sign.
var specialPattern = regexp.MustCompile(`(?s)\\.?|\$(\d+|\{\w+\})?`)

// templateOf spells one of Java's replacements as Go does, which would take a missing group for an empty one.
func templateOf(replacement string, pattern *regexp.Regexp) (template string, err error) {
	template = specialPattern.ReplaceAllStringFunc(replacement, func(special string) string {
		if special[0] == '\\' && len(special) > 1 {
			return strings.ReplaceAll(special[1:], "$", "$$")
		}
		group := strings.Trim(special[1:], "{}")
		if number, notNumber := strconv.Atoi(group); notNumber == nil && number <= pattern.NumSubexp() {
			return "${" + strconv.Itoa(number) + "}"
		} else if pattern.SubexpIndex(group) < 0 {
			err = fmt.Errorf(`%.20s in the replacement names no group of the pattern: put \ before a sign that stands for itself`, special)
		}
		return "${" + group + "}"
	})
	return template, err
}

func (c call) substitute() Expr {
	pattern := c.takes(0, text, text, text).pattern(1)
	return c.strict(text, func(a value.List) (value.Value, error) {
		template, err := templateOf(str(a[2]), pattern)
		if err != nil {
			return nil, err
		}
		var out []byte
		subject, end := str(a[0]), 0
		for _, match := range pattern.FindAllStringSubmatchIndex(subject, -1) {
			if len(out)+strings.Count(template, "$")*(match[1]-match[0]) > textBytesMax {
				return nil, errTooLong
			}
			out, end = pattern.ExpandString(append(out, subject[end:match[0]]...), template, subject, match), match[1]
		}
		return value.String(append(out, subject[end:]...)), nil
	})
}

var (
	pathPattern = regexp.MustCompile(`^\$(\.[^.\[\]]+|\[\d+\])*$`)
	stepPattern = regexp.MustCompile(`[^.\[\]]+`)
)

func (c call) jsonField() Expr {
	path := str(c.takes(0, text, text).setting(1, text, nil))
	if !pathPattern.MatchString(path) {
		c.args[1].Refuse("expected a path such as $.items[0].name")
	}
	steps := stepPattern.FindAllString(path[1:], -1)
	return c.strict(text, func(a value.List) (value.Value, error) {
		document, err := value.ReadJSON([]byte(str(a[0])))
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			object, _ := document.(map[string]value.Document)
			array, _ := document.([]value.Document)
			if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(array) {
				document = array[index]
			} else {
				document = object[step]
			}
		}
		return value.FromDocument(document, text)
	})
}

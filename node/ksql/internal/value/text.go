package value

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// PrecisionMax bounds the digits of a DECIMAL.
const PrecisionMax = 1000

const timestampLayout = "2006-01-02T15:04:05.000"

var numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Plain spells the number with all the digits of its scale.
func (d Decimal) Plain() string { return d.StringFixed(-d.Exponent()) }

// String spells the number as Java does: 1.0, 0.001, 1.0E7.
func (d Double) String() string {
	f := float64(d)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	}
	digits, power, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, 64), "E")
	exponent, _ := strconv.Atoi(power)
	return withPoint(digits) + "E" + strconv.Itoa(exponent)
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

// Text spells a value of a type as a cast to STRING does.
func Text(v Value, t Type) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "null"
	case Int:
		if t.Kind == KindTimestamp {
			return time.UnixMilli(int64(v)).UTC().Format(timestampLayout)
		}
		return strconv.FormatInt(int64(v), 10)
	case Decimal:
		return v.Plain()
	case Map:
		for _, key := range v.Keys() {
			parts = append(parts, key+"="+Text(v[key], *t.Element))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case List:
		for i, item := range v {
			if t.Kind == KindArray {
				parts = append(parts, Text(item, *t.Element))
			} else if item != nil {
				parts = append(parts, t.Fields[i].Name+"="+Text(item, t.Fields[i].Type))
			}
		}
		if t.Kind == KindArray {
			return "[" + strings.Join(parts, ", ") + "]"
		}
		return "Struct{" + strings.Join(parts, ",") + "}"
	default:
		return fmt.Sprint(v)
	}
}

// Parse reads a value of a type that is not nested, as a cast from STRING does.
func Parse(text string, t Type) (v Value, err error) {
	trimmed := strings.TrimSpace(text)
	switch t.Kind {
	case KindString:
		return String(text), nil
	case KindBoolean:
		word := strings.ToLower(trimmed)
		return Bool(word != "" && (strings.HasPrefix("true", word) || strings.HasPrefix("yes", word))), nil //nolint:gocritic // the word may be short for either
	case KindInteger, KindBigint:
		var number int64
		number, err = strconv.ParseInt(trimmed, 10, 64)
		if v = Int(number); t.Kind == KindInteger && number != int64(int32(number)) {
			err = strconv.ErrRange
		}
	case KindDouble:
		var number float64
		number, err = strconv.ParseFloat(trimmed, 64)
		if v = Double(number); !numberPattern.MatchString(trimmed) && Double(number).String() != trimmed {
			err = strconv.ErrSyntax
		}
	case KindDecimal:
		var number decimal.Decimal
		if number, err = ParseDecimal(trimmed); err == nil {
			return Fit(number, t)
		}
	case KindTimestamp:
		v, err = parseTimestamp(trimmed)
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, fmt.Errorf("%.40q is not of type %v", text, t)
	}
	return v, nil
}

// ParseDecimal reads a number of a size that is cheap to compute with.
func ParseDecimal(text string) (decimal.Decimal, error) {
	if len(text) > PrecisionMax+2 || !numberPattern.MatchString(text) {
		return decimal.Decimal{}, fmt.Errorf("%.40q is not a number", text)
	}
	return decimal.NewFromString(text)
}

// Fit rounds a number, half away from zero, to a DECIMAL type.
func Fit(number decimal.Decimal, t Type) (Value, error) {
	rounded := number.Round(int32(t.Scale))
	if rounded.Abs().Cmp(decimal.New(1, int32(t.Precision-t.Scale))) >= 0 {
		return nil, fmt.Errorf("%.40s does not fit %v", number, t)
	}
	return Decimal{rounded}, nil
}

// parseTimestamp takes ISO 8601, cut short anywhere after the year.
func parseTimestamp(text string) (v Value, err error) {
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15", "2006-01-02", "2006-01", "2006"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			var instant time.Time
			if instant, err = time.ParseInLocation(layout+zone, text, time.UTC); err == nil && (zone == "" || strings.Contains(layout, "T")) {
				return Int(instant.UnixMilli()), nil
			}
		}
	}
	return nil, strconv.ErrSyntax
}

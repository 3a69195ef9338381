package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var ratioPattern = regexp.MustCompile(`^\+?0*(1?)(?:\.(\d*))?$`)

// PartsPerMillion binds a field to a decimal fraction from 0 to 1, without
// passing through a float. Digits beyond the sixth are dropped.
func PartsPerMillion(field *int32) Value {
	const million = 1_000_000
	set := func(text string) error {
		parts := ratioPattern.FindStringSubmatch(text)
		if parts != nil && strings.ContainsAny(text, "0123456789") {
			if count, err := strconv.ParseInt(parts[1]+(parts[2] + "000000")[:6], 10, 32); err == nil && count <= million {
				*field = int32(count)
				return nil
			}
		}
		return errors.New("must be a decimal fraction from 0 to 1, such as 0.5")
	}
	get := func() string {
		text := fmt.Sprintf("%d.%06d", *field/million, *field%million)
		return text[:3] + strings.TrimRight(text[3:], "0")
	}
	return Value{Type: "double", Range: "0 to 1", Set: set, Get: get}
}

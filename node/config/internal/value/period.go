package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var periodPattern = regexp.MustCompile(`^\+?P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:[.,](\d{0,9}))?S)?)?$`)

// ParsePeriod reads an ISO 8601 duration of days and less, such as P1DT2H.
// It saturates at Forever.
func ParsePeriod(text string) (time.Duration, error) {
	text = strings.ToUpper(text)
	parts := periodPattern.FindStringSubmatch(text)
	if parts == nil || strings.HasSuffix(text, "P") || strings.HasSuffix(text, "T") {
		return 0, errors.New("must end in an ISO 8601 duration that is not negative, such as PT30M or P1DT2H")
	}
	parts[5] = (parts[5] + "000000000")[:9]
	var total time.Duration
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Nanosecond} {
		// The pattern leaves only overflow to fail, which yields the largest count.
		count, _ := strconv.ParseInt("0"+parts[i+1], 10, 64)
		total = min(total+time.Duration(min(count, int64(Forever/unit)))*unit, Forever)
	}
	return total, nil
}

// FormatPeriod spells a duration for ParsePeriod, in seconds.
func FormatPeriod(d time.Duration) string {
	fraction := strings.TrimRight(fmt.Sprintf(".%09d", int64(d%time.Second)), ".0")
	return fmt.Sprintf("PT%d%sS", int64(d/time.Second), fraction)
}

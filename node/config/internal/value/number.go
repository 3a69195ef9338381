package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Forever is where durations saturate.
const Forever = 100 * 365 * 24 * time.Hour

// Bounds is an inclusive range of integers.
type Bounds struct {
	min, max int64
	short    bool   // Kafka declares it so
	reason   string // why min is higher than Kafka's, if it is
}

// Short is Java's short, from lowest up.
func Short(lowest int64) Bounds { return Bounds{min: lowest, max: math.MaxInt16, short: true} }

// Int is Java's int, from lowest up.
func Int(lowest int64) Bounds { return Bounds{min: lowest, max: math.MaxInt32} }

// Long is Java's long, from lowest up.
func Long(lowest int64) Bounds { return Bounds{min: lowest, max: math.MaxInt64} }

// UpTo lowers the upper bound.
func (b Bounds) UpTo(highest int64) Bounds {
	b.max = highest
	return b
}

// Because explains a lower bound that Kafka does not have.
func (b Bounds) Because(reason string) Bounds {
	b.reason = reason
	return b
}

// Parse reads a decimal integer within the bounds.
func (b Bounds) Parse(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("must be a whole number, without units or separators")
	case n < b.min && b.reason != "":
		return 0, fmt.Errorf("must be at least %d: %s", b.min, b.reason)
	case n < b.min || (err != nil && n < 0):
		return 0, fmt.Errorf("must be at least %d", b.min)
	case n > b.max || err != nil:
		return 0, fmt.Errorf("must be at most %d", b.max)
	}
	return n, nil
}

func (b Bounds) bind(set func(int64), get func() int64) Value {
	v := Value{
		Type: "int",
		Set: func(text string) error {
			n, err := b.Parse(text)
			if err == nil {
				set(n)
			}
			return err
		},
		Get: func() string { return strconv.FormatInt(get(), 10) },
	}
	if b.max > math.MaxInt32 {
		v.Type = "long"
	} else if b.short {
		v.Type = "short"
	}
	switch {
	case b.max < math.MaxInt32:
		v.Range = fmt.Sprintf("%d to %d", b.min, b.max)
	case b.min > math.MinInt32:
		v.Range = strconv.FormatInt(b.min, 10) + " or more"
	}
	return v
}

// Number binds an integer field, which must be wide enough for the bounds.
func Number[T int16 | int32 | int64](field *T, b Bounds) Value {
	return b.bind(func(n int64) { *field = T(n) }, func() int64 { return int64(*field) })
}

// Millis binds a duration to a count of milliseconds. A negative count, where
// the bounds allow one, means Forever, as does one that is too large.
func Millis(field *time.Duration, b Bounds) Value {
	return duration(field, time.Millisecond, b)
}

// Seconds is like Millis, for a count of seconds.
func Seconds(field *time.Duration, b Bounds) Value {
	return duration(field, time.Second, b)
}

// Minutes is like Millis, for a count of minutes.
func Minutes(field *time.Duration, b Bounds) Value {
	return duration(field, time.Minute, b)
}

// ZeroIsForever makes 0 mean Forever for v, which is bound to field.
func ZeroIsForever(field *time.Duration, v Value) Value {
	set := v.Set
	v.Set = func(text string) error {
		err := set(text)
		if err == nil && *field == 0 {
			*field = Forever
		}
		return err
	}
	return v
}

func duration(field *time.Duration, unit time.Duration, b Bounds) Value {
	set := func(n int64) {
		if n < 0 || n >= int64(Forever/unit) {
			*field = Forever
		} else {
			*field = time.Duration(n) * unit
		}
	}
	get := func() int64 {
		switch {
		case *field < Forever:
			return int64(*field / unit)
		case b.min < 0:
			return -1
		}
		return b.max
	}
	return b.bind(set, get)
}

package hardware

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Time is written as 250us or 1.5ms.
type Time time.Duration

// Size is a number of bytes, written as 512KiB or 64MB.
type Size int64

// Bandwidth is bytes a second, written as 500MB/s or 10Gbit/s. Zero is written unlimited.
type Bandwidth int64

const (
	timeMax   = 10 * time.Second
	unlimited = "unlimited"
)

type unit struct {
	name  string
	bytes int64
}

// units are tried in this order when a number is written.
var units = [...]unit{
	{"GB", 1e9}, {"GiB", 1 << 30}, {"MB", 1e6}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1},
	{"Gbit", 125e6}, {"Mbit", 125e3}, {"kbit", 125},
}

var sizePattern = regexp.MustCompile(`^(\d{1,13}(?:\.\d{1,9})?) ?([A-Za-z]+)$`)

func parseBytes(text string) (bytes int64, ok bool) {
	const bytesMax = 1 << 40
	parts := sizePattern.FindStringSubmatch(text)
	for _, u := range units {
		if parts != nil && parts[2] == u.name {
			amount, _ := new(big.Rat).SetString(parts[1]) // the pattern has checked it
			amount.Mul(amount, big.NewRat(u.bytes, 1))
			whole := new(big.Int).Quo(amount.Num(), amount.Denom())
			return whole.Int64(), whole.Sign() > 0 && whole.Cmp(big.NewInt(bytesMax)) <= 0
		}
	}
	return 0, false
}

func (t Time) String() string { return strings.Replace(time.Duration(t).String(), "µ", "u", 1) }

func (s Size) String() string {
	for _, u := range units {
		if int64(s)%u.bytes == 0 {
			return strconv.FormatInt(int64(s)/u.bytes, 10) + u.name
		}
	}
	panic("a byte divides every size")
}

func (b Bandwidth) String() string {
	if b == 0 {
		return unlimited
	}
	return Size(b).String() + "/s"
}

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (b Bandwidth) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Time) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed < 0 || parsed > timeMax {
		return refuse(node, "a time from 0 to 10s, such as 250us or 1.5ms")
	}
	*t = Time(parsed)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	bytes, ok := parseBytes(node.Value)
	if !ok {
		return refuse(node, "a size from 1B to 1024GiB, such as 512KiB or 64MB")
	}
	*s = Size(bytes)
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (b *Bandwidth) UnmarshalYAML(node *yaml.Node) error {
	const slowest = 1000
	amount, perSecond := strings.CutSuffix(node.Value, "/s")
	bytes, ok := parseBytes(amount)
	if node.Value != unlimited && (!ok || !perSecond || bytes < slowest) {
		return refuse(node, "a bandwidth of 1kB/s or more, such as 500MB/s, 10Gbit/s or "+unlimited)
	}
	*b = Bandwidth(bytes)
	return nil
}

func refuse(node *yaml.Node, wanted string) error {
	return fmt.Errorf("line %d: %.24q is not %s", node.Line, node.Value, wanted)
}

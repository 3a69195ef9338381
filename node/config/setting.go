package config

import (
	"math"
	"strconv"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// setting is one row of the table, bound to the field that holds its value.
type setting struct {
	name    string
	initial string // Kafka's default, as a file would spell it
	value   value.Value
	about   string
	safety  safety
	// concerns is the feature without which a safety setting does not matter, if there is one.
	concerns Feature
	// synonyms are a topic setting's names at broker scope, strongest first.
	// Without any, the name is the same in both scopes.
	synonyms []synonym
}

// safety says how a setting bears on lost, duplicated and reordered records.
type safety int8

const (
	unrelated        safety = iota
	safeByDefault           // no other value is safer
	unsafeByDefault         // every other value is safer
	safeIfIdempotent        // without idempotence, only 1 is safe
)

// synonym is a broker's name for the default of a topic setting.
type synonym struct {
	name string
	// millis is the length of the synonym's unit, if that is not the setting's own.
	millis int64
}

func (s setting) brokerNames() []synonym {
	if s.synonyms == nil {
		return []synonym{{name: s.name}}
	}
	return s.synonyms
}

// toMillis converts a value to the unit of the topic setting.
func (s synonym) toMillis(text string) (string, error) {
	if s.millis == 0 {
		return text, nil
	}
	count, err := value.Int(math.MinInt32).Parse(text)
	return strconv.FormatInt(max(count*s.millis, -1), 10), err
}

// fromMillis converts a default of the table, which is known to be a number, back.
func (s synonym) fromMillis(initial string) string {
	millis, _ := strconv.ParseInt(initial, 10, 64)
	return strconv.FormatInt(millis/s.millis, 10)
}

func find(settings []setting, name string) (setting, bool) {
	for _, s := range settings {
		if s.name == name {
			return s, true
		}
	}
	return setting{}, false
}

// setDefaults gives each field Kafka's default.
func setDefaults(settings []setting) {
	for _, s := range settings {
		if err := s.value.Set(s.initial); err != nil {
			panic("config: bad default for " + s.name + ": " + err.Error())
		}
	}
}

package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// The properties of WITH.
const (
	kafkaTopic      = "KAFKA_TOPIC"
	partitions      = "PARTITIONS"
	replicas        = "REPLICAS"
	bothFormats     = "FORMAT"
	keyFormat       = "KEY_FORMAT"
	valueFormat     = "VALUE_FORMAT"
	keyDelimiter    = "KEY_DELIMITER"
	valueDelimiter  = "VALUE_DELIMITER"
	wrapSingleValue = "WRAP_SINGLE_VALUE"
	timestamp       = "TIMESTAMP"
	timestampFormat = "TIMESTAMP_FORMAT"
	windowType      = "WINDOW_TYPE"
	windowSize      = "WINDOW_SIZE"
)

const (
	partitionsMax = 1000
	replicasMax   = 100
)

type properties struct {
	of    syntax.Name
	given map[string]syntax.Name
}

func readProperties(s *syntax.Create) properties {
	known := []string{
		kafkaTopic, partitions, replicas, bothFormats, keyFormat, valueFormat, keyDelimiter, valueDelimiter,
		wrapSingleValue, timestamp, timestampFormat, windowType, windowSize,
	}
	p := properties{of: s.Name, given: map[string]syntax.Name{}}
	for _, property := range s.With {
		switch name := property.Name; {
		case !slices.Contains(known, name.Text):
			name.Refuse("the property %s is not supported%s", name.Text, expr.Suggest(name.Text, known))
		case p.has(name.Text):
			name.Refuse("%s is given already", name.Text)
		}
		p.given[property.Name.Text] = property.Value
	}
	return p
}

func (p properties) has(name string) bool {
	_, given := p.given[name]
	return given
}

func (p properties) demand(name, example string) syntax.Name {
	if !p.has(name) {
		p.of.Refuse("%s needs %s, as in WITH (%[2]s=%s)", p.of.Text, name, example)
	}
	return p.given[name]
}

// choice is empty if the property is not given.
func (p properties) choice(name string, choices ...string) string {
	chosen := strings.ToUpper(p.given[name].Text)
	if p.has(name) && !slices.Contains(choices, chosen) {
		p.given[name].Refuse("%s must be one of %s", name, strings.Join(choices, ", "))
	}
	return chosen
}

// number is 0 if the property is not given.
func (p properties) number(name string, most int) int {
	number, _ := strconv.Atoi(p.given[name].Text)
	if p.has(name) && (number < 1 || number > most) {
		p.given[name].Refuse("%s must be from 1 to %d", name, most)
	}
	return number
}

// InternalPrefix begins the names of the topics that KSQL keeps for itself.
const InternalPrefix = "_confluent-ksql-"

var topicPattern = regexp.MustCompile(`^[\w.-]{1,249}$`)

func (p properties) topic(usual string) string {
	topic := cmp.Or(p.given[kafkaTopic], syntax.Name{Position: p.of.Position, Text: usual})
	if !topicPattern.MatchString(topic.Text) || topic.Text == "." || topic.Text == ".." {
		topic.Refuse("%.40q cannot name a topic: KAFKA_TOPIC takes up to 249 letters, digits, dots, dashes and underscores", topic.Text)
	} else if topic.Text == "_schemas" || strings.HasPrefix(topic.Text, "__") || strings.HasPrefix(topic.Text, InternalPrefix) {
		topic.Refuse("%s is an internal topic", topic.Text)
	}
	return topic.Text
}

// setFormats takes from two other specs whatever is not given.
func (p properties) setFormats(source *Source, key, val format.Spec) {
	if p.has(bothFormats) && (p.has(keyFormat) || p.has(valueFormat)) {
		p.given[bothFormats].Refuse("FORMAT sets both KEY_FORMAT and VALUE_FORMAT: give it or them")
	}
	read := func(formatName, delimiterName string, usual format.Spec) format.Spec {
		spec := format.Spec{Name: cmp.Or(p.choice(formatName, format.Names()...), p.choice(bothFormats, format.Names()...), usual.Name)}
		if spec.Delimiter = cmp.Or(usual.Delimiter, ','); spec.Name == "" {
			p.demand(formatName, "'JSON'")
		}
		if given := p.given[delimiterName]; p.has(delimiterName) {
			text := cmp.Or(map[string]string{"TAB": "\t", "SPACE": " "}[given.Text], given.Text)
			spec.Delimiter, _ = utf8.DecodeRuneInString(text)
			if spec.Name != format.Delimited || utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\ufffd") {
				given.Refuse("%s is for the format DELIMITED, and must be TAB, SPACE or one character", delimiterName)
			}
		}
		return spec
	}
	source.Key, source.Value = read(keyFormat, keyDelimiter, key), read(valueFormat, valueDelimiter, val)
	source.Key.Key = true
}

// setWrapping follows ksqlDB: a key of one column stands by itself, and a value only if it is told to.
func (p properties) setWrapping(source *Source) {
	canBeBare := func(spec format.Spec) bool { return len(spec.Fields) == 1 && spec.Name != format.Protobuf }
	bare := p.choice(wrapSingleValue, "TRUE", "FALSE") == "FALSE"
	if bare && !canBeBare(source.Value) {
		p.given[wrapSingleValue].Refuse("only a value of one column, in a format other than PROTOBUF, can go unwrapped")
	}
	source.Key.Bare, source.Value.Bare = canBeBare(source.Key), bare || source.Value.Name == format.Kafka
}

func (p properties) setWindow(source *Source) {
	if source.Key.Windowed = p.has(windowType) || p.has(windowSize); source.Key.Windowed {
		p.demand(windowType, "'TUMBLING'")
		p.choice(windowType, "TUMBLING", "HOPPING")
		source.WindowSize = syntax.Span(p.demand(windowSize, "'1 MINUTE'"))
	}
}

func (p properties) setTime(source *Source) {
	if !p.has(timestamp) && !p.has(timestampFormat) {
		return
	}
	name, fields := p.demand(timestamp, "'a_column'"), source.Fields()
	i := value.Find(fields, strings.Trim(name.Text, "`"))
	if i < 0 {
		i = value.Find(fields, strings.ToUpper(name.Text))
	}
	if i < 0 {
		name.Refuse("%s has no column %s", source.Name, name.Text)
	}
	switch source.TimeColumn = fields[i].Name; fields[i].Type.Kind {
	case value.KindString:
		pattern := p.demand(timestampFormat, "'yyyy-MM-dd HH:mm:ss'")
		source.TimeLayout = expr.NewLayout(pattern.Position, pattern.Text)
	case value.KindBigint, value.KindTimestamp:
		if p.has(timestampFormat) {
			p.given[timestampFormat].Refuse("TIMESTAMP_FORMAT is only for a column of type STRING")
		}
	default:
		name.Refuse("a time must be a BIGINT, a TIMESTAMP or a STRING, but %s is %v", source.TimeColumn, fields[i].Type)
	}
}

package ksql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
)

// The properties that SET takes, each with its values, of which the first is the default.
const (
	offsetReset       = "auto.offset.reset"
	guarantee         = "processing.guarantee"
	failOnUndecodable = "ksql.fail.on.deserialization.error"
)

var (
	propertyNames  = []string{offsetReset, guarantee, failOnUndecodable}
	propertyValues = [][]string{{"latest", "earliest"}, {"at_least_once", "exactly_once_v2"}, {"false", "true"}}
)

func (x *session) property(name string) string {
	return cmp.Or(x.Properties[name], propertyValues[slices.Index(propertyNames, name)][0])
}

func propertyName(statement *syntax.Set) string {
	return strings.TrimPrefix(statement.Property.Text, "ksql.streams.")
}

func (x *session) set(statement *syntax.Set) []Reply {
	i := slices.Index(propertyNames, propertyName(statement))
	if i < 0 {
		statement.Property.Refuse("only %s can be set", strings.Join(propertyNames, ", "))
	}
	chosen := cmp.Or(strings.ToLower(statement.Value.Text), propertyValues[i][0])
	if !slices.Contains(propertyValues[i], chosen) {
		statement.Value.Refuse("%s is %s", propertyNames[i], strings.Join(propertyValues[i], " or "))
	}
	all := map[string]string{}
	for _, name := range propertyNames {
		all[name] = x.property(name)
	}
	all[propertyNames[i]], x.Properties = chosen, all
	return []Reply{{Properties: all}}
}

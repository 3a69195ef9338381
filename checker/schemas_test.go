package checker_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/checker"
)

func TestSchemas(t *testing.T) {
	version := func(number, id int32, kind string) checker.SchemaVersion {
		v := checker.SchemaVersion{Subject: "s", Version: number, ID: id, Text: "a " + kind}
		if kind != "" {
			v.Fields = map[string]string{"a": kind}
		}
		return v
	}
	long, dropped, text := version(1, 1, "long"), version(2, 2, ""), version(3, 3, "string")
	elsewhere := text
	elsewhere.Subject = "t"
	list := func(versions ...checker.SchemaVersion) func(*checker.Schemas) {
		return func(s *checker.Schemas) { s.Listed("registry-1", 2*time.Second, versions) }
	}
	decode := func(value string, err error) func(*checker.Schemas) {
		return func(s *checker.Schemas) {
			s.Encoded(7, 1, "[a:1]")
			s.Decoded(checker.Decoding{Client: "consumer-1", Record: 7, Value: value, Err: err})
			s.Decoded(checker.Decoding{Client: "consumer-2", Record: 7, Value: value, Err: err})
		}
	}
	type kinds = []checker.Kind
	for name, c := range map[string]struct {
		reach int
		then  func(*checker.Schemas)
		want  kinds
	}{
		"all is kept":                 {1, list(long, dropped, text), nil},
		"a schema with two ids":       {1, list(long, version(2, 9, "long")), nil},
		"an id with two schemas":      {1, func(s *checker.Schemas) { s.Told("consumer-1", version(0, 1, "string")) }, kinds{checker.ReusedSchemaID}},
		"a version is gone":           {1, list(dropped), kinds{checker.LostSchema}},
		"a version has another id":    {1, list(version(1, 9, "long")), kinds{checker.LostSchema}},
		"a version is overwritten":    {1, list(version(1, 1, "string")), kinds{checker.ReusedSchemaID, checker.LostSchema}},
		"a listing that began before": {1, func(s *checker.Schemas) { s.Listed("registry-1", 0, nil) }, nil},
		"neighbours clash":            {1, list(long, text), kinds{checker.IncompatibleSchema}},
		"no level":                    {0, list(long, text), nil},
		"a transitive level":          {9, list(long, dropped, text), kinds{checker.IncompatibleSchema}},
		"another subject":             {9, list(long, elsewhere), nil},
		"the same value":              {1, decode("[a:1]", nil), nil},
		"another value":               {1, decode("[a:2]", nil), kinds{checker.UndecodableWrite}},
		"a refusal":                   {1, decode("[a:1]", errors.New("not found")), kinds{checker.UndecodableWrite}},
		"silence":                     {1, func(s *checker.Schemas) { s.Silent("registry-1 had not answered") }, kinds{checker.Stuck}},
	} {
		s := checker.NewSchemas(func() time.Duration { return time.Second }, c.reach)
		s.Promised("producer-1", long)
		c.then(s)
		var found kinds
		for _, anomaly := range s.Anomalies() {
			found = append(found, anomaly.Kind)
			assert.NotContains(t, anomaly.String(), "%!", name)
		}
		assert.Equal(t, c.want, found, name)
	}
}

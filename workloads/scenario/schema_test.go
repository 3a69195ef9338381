package scenario_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/kafsim/kafsim/workloads/scenario"
)

// validator returns a function that judges YAML by the schema.
func validator(t *testing.T) func(text string) error {
	written, err := scenario.JSONSchema()
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(written))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("scenario.json", document))
	schema, err := compiler.Compile("scenario.json")
	require.NoError(t, err)
	return func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
}

func TestTheSchemaAcceptsScenariosAsWrittenAndAsStored(t *testing.T) {
	validate := validator(t)
	files, err := filepath.Glob("builtin/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NoError(t, validate(string(text)), file)

		s, err := scenario.Parse(file, string(text))
		require.NoError(t, err)
		stored, err := json.Marshal(s.ForSeed(1))
		require.NoError(t, err)
		assert.NoError(t, validate(string(stored)), "%s, stored", file)
	}
}

func TestTheSchemaRefusesWhatKafsimDoes(t *testing.T) {
	validate := validator(t)
	for _, text := range []string{
		"clusterr: {}", "cluster: {brokers: 101}", "cluster: {nodes: 3}", "workload: {program: stack}", "workload: {duration: 60}",
		"topics: [{partitions: 3}]", "schedule: [{at: 1s, kind: explode}]", "allow: [everything]", "faults: mild", "version: 2",
		"extends: nothing", "vary: {size: [{name: big}]}", "producer: {linger: {ms: 5}}",
	} {
		_, err := scenario.Parse("s.yaml", text)
		assert.Error(t, err, text)
		assert.Error(t, validate(text), text)
	}
}

func TestTheSchemaHasEveryKeyThatKafsimReads(t *testing.T) {
	written, err := scenario.JSONSchema()
	require.NoError(t, err)
	for _, text := range []string{"unheard_of: 1", "topics: [{unheard_of: 1}]"} {
		_, err := scenario.Parse("s.yaml", text)
		require.Error(t, err)
		known := regexp.MustCompile(`use one of (.*)`).FindStringSubmatch(err.Error())
		require.NotNil(t, known, err)
		for key := range strings.SplitSeq(known[1], ", ") {
			assert.True(t, bytes.Contains(written, []byte(`"`+key+`": {`)), key)
		}
	}
}

package rest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
	"github.com/kafsim/kafsim/node/registry/internal/rest"
	"github.com/kafsim/kafsim/node/registry/internal/web"
)

// call answers a request such as `PUT /config {...}`, and applies its records.
func call(state *catalog.Catalog, line string) rest.Outcome {
	words := append(strings.SplitN(line, " ", 3), "", "")
	outcome := rest.Answer(state, web.Request{Method: words[0], Target: words[1], Body: []byte(words[2])})
	for _, record := range outcome.Records {
		state.Apply(record.Key, record.Value)
	}
	return outcome
}

// A transcript's lines are `REQUEST -> STATUS BODY`. In a request, `text` is a JSON string; in a body, * is anything.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	require.NotEmpty(t, files)
	quoted := regexp.MustCompile("`[^`]*`")
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		state := catalog.New(api.Backward)
		for i, line := range strings.Split(string(content), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			request, want, _ := strings.Cut(line, " -> ")
			response := call(state, quoted.ReplaceAllStringFunc(request, func(text string) string { return string(api.Marshal(strings.Trim(text, "`"))) })).Response
			pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\*`, ".*") + "$"
			assert.Regexp(t, pattern, fmt.Sprintf("%d %s", response.Status, response.Body), "%s:%d", file, i+1)
		}
	}
}

func TestEachLevelLooksInItsDirectionsAndAsFarAsItShould(t *testing.T) {
	register := func(state *catalog.Catalog, kind string) int {
		return call(state, "POST /subjects/s/versions "+string(api.Marshal(api.Schema{Text: kind}))).Response.Status
	}
	// The earlier versions are the first and then the second; each candidate suits the levels that it lists.
	earlier := []string{`["int","string"]`, `["int","null"]`}
	for candidate, suited := range map[string]string{
		`"boolean"`:               "NONE",
		`["int","null","double"]`: "NONE BACKWARD",
		`["int","null","string"]`: "NONE BACKWARD BACKWARD_TRANSITIVE",
		`"null"`:                  "NONE FORWARD",
		`"int"`:                   "NONE FORWARD FORWARD_TRANSITIVE",
		`["null","int"]`:          "NONE BACKWARD FORWARD FULL",
	} {
		var accepted []string
		for _, level := range api.Levels() {
			state := catalog.New(api.None)
			register(state, earlier[0])
			register(state, earlier[1])
			call(state, `PUT /config/s {"compatibility":"`+string(level)+`"}`)
			if status := register(state, candidate); status == 200 {
				accepted = append(accepted, string(level))
			} else {
				assert.Equal(t, 409, status)
			}
		}
		assert.Equal(t, strings.Fields(suited), accepted, candidate)
	}
	state := catalog.New(api.FullTransitive)
	assert.Equal(t, []int{200, 200, 200}, []int{register(state, `"string"`), register(state, `"bytes"`), register(state, `["string"]`)})
}

func TestOnlyChangesAndDenialsNeedTheLeader(t *testing.T) {
	state := catalog.New(api.Backward)
	const register = `POST /subjects/s/versions {"schema":"\"int\""}`
	assert.True(t, call(state, register).Tentative)
	for line, tentative := range map[string]bool{
		register: false, "GET /schemas/ids/1": false, "GET /nowhere": false, "POST /subjects/s/versions {": false,
		"GET /schemas/ids/2": true, "GET /subjects/t/versions/1": true, `POST /subjects/s/versions {"schema":"\"null\""}`: true,
	} {
		assert.Equal(t, tentative, call(state, line).Tentative, line)
	}
}

func TestASchemaThatNoRecordHoldsIsRefused(t *testing.T) {
	body := api.Marshal(api.Schema{Text: `{"type":"int","doc":"` + strings.Repeat("x", 1<<20) + `"}`})
	assert.Contains(t, string(call(catalog.New(api.Backward), "POST /subjects/s/versions "+string(body)).Response.Body), "42209")
}

func TestABodyMayBeginWithAByteOrderMark(t *testing.T) {
	assert.Equal(t, 200, call(catalog.New(api.Backward), "POST /subjects/s/versions \ufeff"+`{"schema":"\"int\""}`).Response.Status)
}

func FuzzRequestsAndRecords(f *testing.F) {
	const key = `{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}`
	f.Add(`POST /subjects/s/versions {"schema":"\"int\""}`, key, `{"subject":"s","version":1,"id":1,"schema":"{","references":[{"name":"n","subject":"s","version":1}]}`)
	f.Add(`GET /schemas/ids/1?format=serialized`, key, `{"subject":"s","version":1,"id":1,"schemaType":"PROTOBUF","schema":"x"}`)
	f.Add(`DELETE /subjects/s/versions/latest`, `{"keytype":"MODE"}`, `7`)
	f.Fuzz(func(t *testing.T, request, key, value string) {
		state := catalog.New(api.Backward)
		state.Apply([]byte(key), []byte(value))
		if response := call(state, request).Response; response.Status != 200 {
			assert.Less(t, response.Status, 500)
			assert.True(t, json.Valid(response.Body))
		}
	})
}

package conformance

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/apache"
	"github.com/kafsim/kafsim/node/config"
)

const defaultsFile = "testdata/defaults.txt"

func TestApacheHasTheRecordedDefaults(t *testing.T) {
	needApache(t)
	java, err := apache.Java(t.Context(), "testdata/Defaults.java")
	require.NoError(t, err)
	java.Stderr = os.Stderr
	declared, err := java.Output()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(defaultsFile, declared, 0o644))
	}
	recorded, err := os.ReadFile(defaultsFile)
	require.NoError(t, err)
	assert.Equal(t, string(recorded), string(declared))
}

func TestEverySettingHasKafkasTypeAndDefault(t *testing.T) {
	recorded, err := os.ReadFile(defaultsFile)
	require.NoError(t, err)
	type declaration struct{ kind, initial string }
	kafka := map[string]declaration{}
	for line := range strings.Lines(string(recorded)) {
		words := append(strings.SplitN(strings.TrimSpace(line), " ", 4), "")
		kafka[words[0]+" "+words[1]] = declaration{words[2], words[3]}
	}
	modelled := 0
	for _, setting := range config.List() {
		name := string(setting.Scope) + " " + setting.Name
		want, declared := kafka[name]
		delete(kafka, name)
		if setting.ZooKeeperOnly && !declared {
			continue
		}
		if want.kind == "feature" {
			want.kind = setting.Type
		}
		if got := (declaration{setting.Type, setting.Default}); !declared || got != want {
			t.Errorf("%s is %v, but in Kafka %v", name, got, want)
		}
		if setting.Support == config.Modelled {
			modelled++
		}
	}
	assert.Empty(t, kafka, "settings that kafsim does not know")
	t.Logf("%d settings, of which %d are modelled", len(config.List()), modelled)
}

package scenario_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/scenario"
)

func TestSecuritySettingsAreKeptForServingAndNeverWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.properties")
	require.NoError(t, os.WriteFile(path, []byte(`listeners=SASL_SSL://:9092
ssl.keystore.location=/nowhere
ssl.keystore.password=hunter2
listener.name.sasl_ssl.plain.sasl.jaas.config=M required user_alice="hunter2";
authorizer.class.name=com.example.Authorizer
`), 0o600))
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{BrokerFile: path, Sets: []string{"broker.ssl.keystore.password=hunter2!"}})
	require.NoError(t, err)
	assert.Equal(t, "hunter2!", s.SecuritySettings()["ssl.keystore.password"])
	stored, err := json.Marshal(s)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%s %+v %#v", stored, s, *s), "hunter2")
}

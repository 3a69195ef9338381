package kgoconfig_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kafsim/kafsim/internal/kgoconfig"
)

type settings = map[string]string

// The client in these tests sends no request, so it never connects.
const servers = "SASL_SSL://a.invalid:1, b.invalid:2"

func TestConnectionSettingsReachTheClient(t *testing.T) {
	options, err := kgoconfig.Connection(servers, settings{
		"bootstrap.servers": "c.invalid:3", "client.id": "me", "request.timeout.ms": "1500",
		"security.protocol": "sasl_ssl", "sasl.mechanism": "SCRAM-SHA-512", "sasl.jaas.config": `M required username="al" password="hunter2";`,
	})
	require.NoError(t, err)
	client, err := kgo.NewClient(append(options, kgo.DisableClientMetrics())...)
	require.NoError(t, err)
	defer client.Close()
	assert.Equal(t, []string{"a.invalid:1", "b.invalid:2"}, client.OptValue(kgo.SeedBrokers))
	assert.Equal(t, "me", client.OptValue(kgo.ClientID))
	assert.Equal(t, 1500*time.Millisecond, client.OptValue(kgo.RequestTimeoutOverhead))
	assert.Equal(t, true, client.OptValue(kgo.DialTLS))
	assert.Equal(t, "SCRAM-SHA-512", client.OptValue(kgo.SASL).([]sasl.Mechanism)[0].Name())
}

func TestConnectionMistakes(t *testing.T) {
	for want, given := range map[string]settings{
		"security.protocol must":  {"security.protocol": "hunter2"},
		"sasl.mechanism must":     {"security.protocol": "SASL_PLAINTEXT"},
		"sasl.jaas.config must":   {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": `M required password="hunter2"`},
		"a username and":          {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": `M required password="hunter2";`},
		"request.timeout.ms must": {"request.timeout.ms": "1 password=hunter2"},
	} {
		_, err := kgoconfig.Connection(servers, given)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
	for _, bad := range []string{"", "host", ":1", "a.invalid:port", "a.invalid:1,"} {
		_, err := kgoconfig.Connection(bad, nil)
		assert.ErrorContains(t, err, "HOST:PORT", bad)
	}
}

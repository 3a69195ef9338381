package security

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readLines(t *testing.T, lines string) (*Settings, error) {
	given := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		require.True(t, Concerns(name), name)
		given[name] = value
	}
	return Read(given)
}

func TestTheClientsListenerOfAProductionFile(t *testing.T) {
	settings, err := readLines(t, `
		listeners=QUORUM://:9093, internal://:9094, EXTERNAL://:9092
		controller.listener.names=QUORUM
		inter.broker.listener.name=INTERNAL
		listener.security.protocol.map=QUORUM:SSL,INTERNAL:SSL,EXTERNAL:SASL_SSL
		ssl.keystore.location=inner.p12
		ssl.keystore.password=hunter2
		ssl.client.auth=required
		listener.name.external.ssl.keystore.location=outer.p12
		sasl.enabled.mechanisms=GSSAPI,SCRAM-SHA-512,PLAIN
		listener.name.external.plain.sasl.jaas.config=M required username="broker" password="b" user_alice="a";
		listener.name.external.scram-sha-512.sasl.jaas.config=M required username="broker" password="b";
		listener.name.internal.ssl.key.password=unused
		authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
		super.users=User:broker; User:CN=a,O=b`)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"ssl.keystore.location": "outer.p12", "ssl.keystore.password": "hunter2", "ssl.client.auth": ""}, settings.TLS)
	assert.Equal(t, []Mechanism{{SCRAM512, map[string]string{"broker": "b"}}, {Plain, map[string]string{"alice": "a"}}}, settings.Mechanisms)
	assert.Equal(t, []string{"User:broker", "User:CN=a,O=b"}, settings.SuperUsers)
	assert.NotContains(t, settings.Used, "listener.name.internal.ssl.key.password")
}

func TestASoleListenerServesClientsToo(t *testing.T) {
	settings, err := readLines(t, "listeners=SSL://:9092,CONTROLLER://:9093\ninter.broker.listener.name=SSL")
	require.NoError(t, err)
	assert.NotNil(t, settings.TLS)
}

func TestMistakesAreNamedAndNoPasswordIs(t *testing.T) {
	const plain = "listeners=SASL_PLAINTEXT://:1\nsasl.enabled.mechanisms=PLAIN\n"
	for lines, want := range map[string]string{
		"listeners=OUTSIDE://:1":        "listener.security.protocol.map",
		"listeners=SASL_PLAINTEXT://:1": "sasl.enabled.mechanisms",
		plain:                           "listener.name.sasl_plaintext.plain.sasl.jaas.config must give the users",
		plain + `sasl.jaas.config=M required user_a="hunter2"`:                                    "semicolon",
		plain + `sasl.jaas.config=M required user_a="${env:hunter2}";` + "\nconfig.providers=env": "placeholder",
		"listeners=SSL://:1\nssl.principal.mapping.rules=RULE:(/x/":                               "ssl.principal.mapping.rules",
		"authorizer.class.name=com.example.Authorizer":                                            "no other class",
		"authorizer.class.name=" + standardAuthorizer + "\nsuper.users=admin":                     "super.users",
	} {
		_, err := readLines(t, lines)
		if assert.ErrorContains(t, err, want, lines) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestPrincipalRules(t *testing.T) {
	const strict = `RULE:^CN=(.*?),OU=Services$/$1_svc/L, RULE:^CN=([^,]*),O=a\/b$/$1\/b/U`
	for _, sample := range []struct{ rules, subject, name string }{
		{"", "CN=Al", "CN=Al"},
		{strict, "CN=Al,OU=Services", "al_svc"},
		{strict, "CN=Al,O=a/b", "AL/B"},
		{strict, "CN=Al", ""},
		{strict + ",DEFAULT", "CN=Al", "CN=Al"},
	} {
		rules, err := parsePrincipalRules(sample.rules)
		require.NoError(t, err)
		name, ok := rules.Name(sample.subject)
		if assert.Equal(t, sample.name != "", ok, sample); ok {
			assert.Equal(t, sample.name, name)
		}
	}
}

package live_test

import (
	"crypto/pbkdf2"
	"crypto/sha512"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/keystore/keystoretest"
	"github.com/kafsim/kafsim/internal/kgoconfig"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// configured is a client with the settings of a Java one.
func (c cluster) configured(layers ...map[string]string) *kgo.Client {
	settings := map[string]string{}
	for _, layer := range layers {
		maps.Copy(settings, layer)
	}
	options, err := kgoconfig.Connection(c.Bootstrap()[0], settings)
	require.NoError(c.t, err)
	return c.client(append(options, kgo.RequestRetries(0))...)
}

func loginOf(mechanism, user, password string) map[string]string {
	return map[string]string{"sasl.mechanism": mechanism, "sasl.jaas.config": `M required username="` + user + `" password="` + password + `";`}
}

func keystoreOf(id keystoretest.Identity) []string {
	return []string{"broker.ssl.keystore.key=" + id.KeyPEM, "broker.ssl.keystore.certificate.chain=" + id.CertificatePEM}
}

func TestEveryMechanismLogsInOverTLS(t *testing.T) {
	id := keystoretest.New(t, "broker")
	c := start(t, live.Options{}, append(keystoreOf(id),
		"broker.listeners=SASL_SSL://:9092", "broker.sasl.enabled.mechanisms=GSSAPI,PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", "broker.sasl.jaas.config="+jaasOf("alice"))...)
	overTLS := map[string]string{"security.protocol": "SASL_SSL", "ssl.truststore.certificates": id.CertificatePEM}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		c.produce(c.configured(overTLS, loginOf(mechanism, "alice", password)), mechanism)
		assert.ErrorIs(t, c.configured(overTLS, loginOf(mechanism, "alice", "wrong")).Ping(c.context()), kerr.SaslAuthenticationFailed)
		assert.ErrorIs(t, c.configured(overTLS, loginOf(mechanism, "bob", password)).Ping(c.context()), kerr.SaslAuthenticationFailed)
	}
	assert.Error(t, c.configured(overTLS, map[string]string{"security.protocol": "SSL"}).Ping(c.context()))
	assert.Error(t, c.configured(loginOf("PLAIN", "alice", password), map[string]string{"security.protocol": "SASL_PLAINTEXT"}).Ping(c.context()))
	assert.Equal(t, 3, c.passes().Records.Acked)
}

func TestACertificateNamesItsUser(t *testing.T) {
	broker, alice, bob, stranger := keystoretest.New(t, "broker"), keystoretest.New(t, "Alice"), keystoretest.New(t, "Bob"), keystoretest.New(t, "Alice")
	c := start(t, live.Options{}, append(keystoreOf(broker), withACLs, "broker.super.users=User:alice",
		"broker.listeners=SSL://:9092", "broker.ssl.client.auth=requested", "broker.ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/L",
		"broker.ssl.truststore.certificates="+alice.CertificatePEM+bob.CertificatePEM)...)
	write := func(id keystoretest.Identity) error {
		client := c.configured(map[string]string{
			"security.protocol": "SSL", "ssl.truststore.certificates": broker.CertificatePEM,
			"ssl.keystore.key": id.KeyPEM, "ssl.keystore.certificate.chain": id.CertificatePEM,
		})
		if err := client.Ping(c.context()); err != nil {
			return err
		}
		return client.ProduceSync(c.context(), kgo.StringRecord("v")).FirstErr()
	}
	assert.NoError(t, write(alice))
	assert.ErrorIs(t, write(bob), kerr.TopicAuthorizationFailed)
	assert.ErrorIs(t, write(keystoretest.Identity{}), kerr.TopicAuthorizationFailed)
	assert.Error(t, write(stranger))
}

func TestALoginHasOneTryAndOneOrder(t *testing.T) {
	address := startSecured(t, []string{"alice"}, oneBroker...).Bootstrap()[0]
	handshake := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}
	for _, token := range []string{"", "\x00alice\x00", "\x00alice\x00wrong", "\x00\x00", "admin\x00alice\x00" + password} {
		l := openLine(t, address)
		l.ask(handshake)
		assert.Equal(t, []int16{kerr.SaslAuthenticationFailed.Code}, errorCodes(l.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(token)})), token)
		assert.Nil(t, l.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00" + password)}), token)
	}

	l := openLine(t, address)
	refusal := askFor[*kmsg.SASLHandshakeResponse](l, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "SCRAM-SHA-256"})
	assert.Equal(t, kerr.UnsupportedSaslMechanism.Code, refusal.ErrorCode)
	assert.Equal(t, []string{"PLAIN"}, refusal.SupportedMechanisms)
	assert.Nil(t, l.ask(handshake))

	l = openLine(t, address)
	l.ask(handshake)
	assert.Nil(t, l.ask(&kmsg.MetadataRequest{}))

	assert.Equal(t, []int16{kerr.IllegalSaslState.Code}, errorCodes(logIn(t, address, "alice").ask(handshake)))
}

func TestOldClientsLogInWithBareFrames(t *testing.T) {
	address := startSecured(t, nil, oneBroker...).Bootstrap()[0]
	for secret, accepted := range map[string]bool{password: true, "wrong": false} {
		l := openLine(t, address)
		l.ask(&kmsg.SASLHandshakeRequest{Version: 0, Mechanism: "PLAIN"})
		assert.Equal(t, accepted, l.exchange(framed([]byte("\x00admin\x00"+secret))) != nil)
		assert.Equal(t, accepted, l.ask(&kmsg.MetadataRequest{}) != nil)
	}
}

func TestUsersComeAndGoAndOutliveARestart(t *testing.T) {
	c := startSecured(t, nil, append(oneBroker, "broker.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512")...)
	type upsertion = kmsg.AlterUserSCRAMCredentialsRequestUpsertion
	salted, err := pbkdf2.Key(sha512.New, password, []byte("salt"), 4096, sha512.Size)
	require.NoError(t, err)
	credential := func(user string, mechanism int8, iterations int32) upsertion {
		return upsertion{Name: user, Mechanism: mechanism, Iterations: iterations, Salt: []byte("salt"), SaltedPassword: salted}
	}
	admin := logIn(t, c.Bootstrap()[0], "admin")
	codes := errorCodes(admin.ask(&kmsg.AlterUserSCRAMCredentialsRequest{
		Upsertions: []upsertion{credential("a", 2, 100), credential("b", 9, 4096), credential("c", 1, 4096), credential("c", 2, 4096), credential("eve", 2, 4096)},
		Deletions:  []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: "d", Mechanism: 2}},
	}))
	assert.Equal(t, []int16{kerr.UnacceptableCredential.Code, kerr.UnsupportedSaslMechanism.Code, kerr.DuplicateResource.Code, kerr.ResourceNotFound.Code}, codes)
	grant(t, c.Bootstrap(), "allow eve write topic orders")

	_, err = c.Inject(nemesis.Fault{Kind: nemesis.Crash, Target: "node-1", For: 1})
	require.NoError(t, err)
	until(func() bool { return admin.ask(&kmsg.MetadataRequest{}) == nil })
	eve := func() *kgo.Client {
		return c.configured(loginOf("SCRAM-SHA-512", "eve", password), map[string]string{"security.protocol": "SASL_PLAINTEXT"})
	}
	c.produce(eve(), "v")

	admin = logIn(t, c.Bootstrap()[0], "admin")
	users := func() []kmsg.DescribeUserSCRAMCredentialsResponseResult {
		return askFor[*kmsg.DescribeUserSCRAMCredentialsResponse](admin, &kmsg.DescribeUserSCRAMCredentialsRequest{}).Results
	}
	assert.Equal(t, []kmsg.DescribeUserSCRAMCredentialsResponseResult{
		{User: "eve", CredentialInfos: []kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{{Mechanism: 2, Iterations: 4096}}},
	}, users())
	admin.ask(&kmsg.AlterUserSCRAMCredentialsRequest{Deletions: []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: "eve", Mechanism: 2}}})
	until(func() bool { return len(users()) == 0 })
	assert.ErrorIs(t, eve().Ping(c.context()), kerr.SaslAuthenticationFailed)
}

func TestAServerThatCannotBeSecuredDoesNotStart(t *testing.T) {
	sets := []string{"broker.listeners=SSL://:9092", "broker.ssl.keystore.location=" + t.TempDir() + "/none", "broker.ssl.keystore.password=" + password, withACLs}
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: sets})
	require.NoError(t, err)
	_, err = live.Start(live.Options{Scenario: s})
	require.ErrorContains(t, err, "ssl.keystore.location")
	assert.NotContains(t, err.Error(), password)

	c := start(t, live.Options{}, slices.Concat(sets, []string{"broker.listeners=", "broker.authorizer.class.name="})...) // as the error advises
	c.produce(c.client(), "v")
	assert.Equal(t, []int16{kerr.SecurityDisabled.Code}, errorCodes(openLine(t, c.Bootstrap()[0]).ask(sample(kmsg.CreateACLs, 3, [16]byte{}))))
}

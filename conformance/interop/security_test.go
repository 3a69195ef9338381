//go:build interop

package interop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/conformance/apache"
)

const scramBroker = `listeners=SASL_PLAINTEXT://:9092
sasl.enabled.mechanisms=SCRAM-SHA-256
listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required user_admin="admin-secret";
`

const securedBroker = `listeners=SASL_SSL://:9092
ssl.keystore.type=PEM
ssl.keystore.location=%s
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="admin-secret";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:admin
group.initial.rebalance.delay.ms=0
`

const securedClient = `security.protocol=SASL_SSL
ssl.truststore.type=PEM
ssl.truststore.location=%s
sasl.mechanism=%s
sasl.jaas.config=org.apache.kafka.common.security.%s required username="%s" password="%[4]s-secret";
`

func TestACLToolAndLoginsOverTLS(t *testing.T) {
	t.Parallel()
	certificate, key := selfSigned()
	trusted := file(t, certificate)
	s := serve(t, "--broker", file(t, fmt.Sprintf(securedBroker, file(t, key+certificate))))
	asAdmin := " --command-config " + file(t, fmt.Sprintf(securedClient, trusted, "PLAIN", "plain.PlainLoginModule", "admin"))
	alice := file(t, fmt.Sprintf(securedClient, trusted, "SCRAM-SHA-512", "scram.ScramLoginModule", "alice"))

	s.tool("ConfigCommand --alter --user alice --add-config SCRAM-SHA-512=[password=alice-secret]" + asAdmin)
	assert.Contains(t, s.tool("ConfigCommand --describe --user alice"+asAdmin), "SCRAM-SHA-512=iterations=4096")
	s.tool("AclCommand --add --allow-principal User:alice --producer --consumer --topic orders --group readers" + asAdmin)
	s.pipe("allowed\n", "ConsoleProducer --topic orders --sync --command-config "+alice)
	assert.Equal(t, "allowed\n", s.tool("consumer.ConsoleConsumer --topic orders --group readers --from-beginning --max-messages 1 --command-config "+alice))

	s.tool("AclCommand --remove --force --allow-principal User:alice --operation Write --topic orders" + asAdmin)
	listed := s.tool("AclCommand --list --topic orders" + asAdmin)
	assert.Contains(t, listed, "principal=User:alice, host=*, operation=READ, permissionType=ALLOW")
	assert.NotContains(t, listed, "WRITE")
	producer := must(apache.Java(bounded(t), "org.apache.kafka.tools.ProducerPerformance", "--bootstrap-server", s.bootstrap, "--command-config", alice,
		"--topic", "orders", "--num-records", "1", "--record-size", "1", "--throughput", "-1"))
	refusal, _ := producer.CombinedOutput() // its status tells nothing
	assert.Regexp(t, `(Topic|Cluster)AuthorizationException`, string(refusal))

	assert.Equal(t, "allowed\n", run(t, "", "kcat", "-b", s.bootstrap, "-C", "-t", "orders", "-e", "-X", "security.protocol=SASL_SSL",
		"-X", "ssl.ca.location="+trusted, "-X", "sasl.mechanism=PLAIN", "-X", "sasl.username=admin", "-X", "sasl.password=admin-secret"))
	assert.Equal(t, 1, s.passes().Acked)
}

// selfSigned returns a certificate for loopback and its key, as PEM.
func selfSigned() (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kafsim"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

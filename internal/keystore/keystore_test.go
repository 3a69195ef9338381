package keystore_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/kafsim/kafsim/internal/keystore"
	"github.com/kafsim/kafsim/internal/keystore/keystoretest"
)

const password = "hunter2"

type settings = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stores returns an identity's keystore and truststore in each format.
func stores(t *testing.T, id keystoretest.Identity) (keys, trust map[string]settings) {
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "store")
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	saved := func(store jks.KeyStore) string {
		var content bytes.Buffer
		require.NoError(t, store.Store(&content, []byte(password)))
		return file(content.Bytes())
	}
	certificate := jks.Certificate{Type: "X509", Content: id.Certificate.Raw}
	jksKeys, jksTrust := jks.New(), jks.New()
	require.NoError(t, jksKeys.SetPrivateKeyEntry("key", jks.PrivateKeyEntry{
		PrivateKey: must(x509.MarshalPKCS8PrivateKey(id.Key)), CertificateChain: []jks.Certificate{certificate},
	}, []byte(password+"key")))
	require.NoError(t, jksTrust.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: certificate}))
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(id.Key, []byte(password), nil))})
	joined := strings.NewReplacer("\n", " ")
	p12Keys := file(must(pkcs12.Modern.Encode(id.Key, id.Certificate, nil, password)))
	p12Trust := file(must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{id.Certificate}, password)))

	keys = map[string]settings{
		"inline":    {"ssl.keystore.key": joined.Replace(id.KeyPEM), "ssl.keystore.certificate.chain": joined.Replace(id.CertificatePEM)},
		"PEM":       {"ssl.keystore.location": file([]byte(id.KeyPEM + id.CertificatePEM))},
		"encrypted": {"ssl.keystore.location": file(append(encrypted, id.CertificatePEM...)), "ssl.key.password": password},
		"PKCS12":    {"ssl.keystore.location": p12Keys, "ssl.keystore.password": password},
		"JKS":       {"ssl.keystore.location": saved(jksKeys), "ssl.keystore.password": password, "ssl.key.password": password + "key"},
	}
	trust = map[string]settings{
		"inline":    {"ssl.truststore.certificates": joined.Replace(id.CertificatePEM)},
		"PEM":       {"ssl.truststore.location": file([]byte(id.CertificatePEM))},
		"encrypted": {"ssl.truststore.location": p12Keys, "ssl.truststore.password": password},
		"PKCS12":    {"ssl.truststore.location": p12Trust, "ssl.truststore.password": password},
		"JKS":       {"ssl.truststore.location": saved(jksTrust)},
	}
	return keys, trust
}

func handshake(t *testing.T, server, client settings, hostName string) error {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", must(keystore.Server(server)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake()
			_ = conn.Close()
		}
	}()
	config := must(keystore.Client(client))
	config.ServerName = hostName
	conn, err := tls.Dial("tcp", listener.Addr().String(), config)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func TestEveryFormatMakesAConnection(t *testing.T) {
	keys, trust := stores(t, keystoretest.New(t, "broker"))
	for format := range keys {
		assert.NoError(t, handshake(t, keys[format], trust[format], ""), format)
	}
}

func TestSkippingTheHostNameStillVerifiesTheChain(t *testing.T) {
	keys, trust := stores(t, keystoretest.New(t, "broker"))
	server, client := keys["PEM"], trust["inline"]
	assert.ErrorContains(t, handshake(t, server, client, "elsewhere"), "elsewhere")
	client["ssl.endpoint.identification.algorithm"] = ""
	assert.NoError(t, handshake(t, server, client, "elsewhere"))
	client["ssl.truststore.certificates"] = keystoretest.New(t, "stranger").CertificatePEM
	assert.ErrorContains(t, handshake(t, server, client, "elsewhere"), "unknown authority")
}

func TestMistakesAreNamedAndNoPasswordIs(t *testing.T) {
	id := keystoretest.New(t, "broker")
	keys, trust := stores(t, id)
	location := func(format string) string { return keys[format]["ssl.keystore.location"] }
	for _, sample := range []struct {
		given settings
		want  string
	}{
		{settings{}, "TLS needs a key"},
		{settings{"ssl.keystore.location": filepath.Join(t.TempDir(), "none")}, "no such file"},
		{settings{"ssl.keystore.location": location("PKCS12"), "ssl.keystore.password": password + "!"}, "password is wrong"},
		{settings{"ssl.keystore.location": location("JKS"), "ssl.keystore.password": password + "!"}, "password is wrong"},
		{settings{"ssl.keystore.location": location("JKS"), "ssl.keystore.password": password}, "ssl.key.password"},
		{settings{"ssl.keystore.location": location("encrypted"), "ssl.key.password": password + "!"}, "ssl.key.password"},
		{settings{"ssl.keystore.location": trust["PEM"]["ssl.truststore.location"]}, "needs a private key"},
		{settings{"ssl.keystore.key": password}, "is not in PEM"},
		{settings{"ssl.keystore.key": id.KeyPEM, "ssl.keystore.certificate.chain": keystoretest.New(t, "other").CertificatePEM}, "not that of the private key"},
		{settings{"ssl.keystore.location": location("PEM"), "ssl.client.auth": "yes"}, "ssl.client.auth"},
		{settings{"ssl.enabled.protocols": "SSLv3"}, "ssl.enabled.protocols"},
	} {
		_, err := keystore.Server(sample.given)
		if assert.ErrorContains(t, err, sample.want) {
			assert.NotContains(t, err.Error(), password)
		}
	}
}

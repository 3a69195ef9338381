// Package keystore turns Kafka's ssl.* settings into a TLS configuration. It
// reads PEM, PKCS12 and JKS stores. No error quotes a password or a key.
package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
)

// Client returns the configuration of a client. Without a truststore it trusts the system's authorities.
func Client(settings map[string]string) (*tls.Config, error) {
	config, err := load(settings)
	if err != nil {
		return nil, err
	}
	if algorithm, given := settings["ssl.endpoint.identification.algorithm"]; given && algorithm == "" {
		// Go cannot skip the host name alone, so the chain is verified here instead.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: config.RootCAs, Intermediates: poolOf(state.PeerCertificates[1:])})
			return err
		}
	}
	return config, nil
}

// Server returns the configuration of a broker's listener.
func Server(settings map[string]string) (*tls.Config, error) {
	config, err := load(settings)
	if err != nil {
		return nil, err
	}
	if len(config.Certificates) == 0 {
		return nil, errors.New("TLS needs a key: set ssl.keystore.location, or ssl.keystore.key and ssl.keystore.certificate.chain")
	}
	config.ClientCAs = config.RootCAs
	switch strings.ToLower(settings["ssl.client.auth"]) {
	case "", "none":
	case "requested":
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case "required":
		config.ClientAuth = tls.RequireAndVerifyClientCert
	default:
		return nil, errors.New("ssl.client.auth must be required, requested or none")
	}
	return config, nil
}

func load(settings map[string]string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if protocols := settings["ssl.enabled.protocols"]; protocols != "" {
		switch older, newer := strings.Contains(protocols, "TLSv1.2"), strings.Contains(protocols, "TLSv1.3"); {
		case !older && !newer:
			return nil, errors.New("ssl.enabled.protocols must name TLSv1.2 or TLSv1.3")
		case !older:
			config.MinVersion = tls.VersionTLS13
		case !newer:
			config.MaxVersion = tls.VersionTLS12
		}
	}
	var err error
	if config.Certificates, err = readKeystore(settings); err != nil {
		return nil, err
	}
	config.RootCAs, err = readTruststore(settings)
	return config, err
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

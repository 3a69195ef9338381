package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/kafsim/kafsim/internal/text"
)

const storeSizeMax = 4 << 20

// store is the content of a keystore or truststore.
type store struct {
	key     crypto.PrivateKey
	chain   []*x509.Certificate // the key's, from its own certificate up
	trusted []*x509.Certificate
}

func readKeystore(settings map[string]string) ([]tls.Certificate, error) {
	s, name, err := read(settings, "ssl.keystore", "ssl.keystore.key", settings["ssl.keystore.certificate.chain"], new(settings["ssl.key.password"]))
	if s == nil {
		return nil, err
	}
	if s.key == nil || len(s.chain) == 0 {
		return nil, fmt.Errorf("%s: needs a private key and its certificate", name)
	}
	signer, signs := s.key.(crypto.Signer)
	public, compares := s.chain[0].PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	if !signs || !compares || !public.Equal(signer.Public()) {
		return nil, fmt.Errorf("%s: the first certificate is not that of the private key", name)
	}
	certificate := tls.Certificate{PrivateKey: s.key, Leaf: s.chain[0]}
	for _, link := range s.chain {
		certificate.Certificate = append(certificate.Certificate, link.Raw)
	}
	return []tls.Certificate{certificate}, nil
}

func readTruststore(settings map[string]string) (*x509.CertPool, error) {
	s, name, err := read(settings, "ssl.truststore", "ssl.truststore.certificates", "", nil)
	if s == nil {
		return nil, err
	}
	if len(s.trusted)+len(s.chain) == 0 {
		return nil, fmt.Errorf("%s: holds no certificate", name)
	}
	return poolOf(append(s.trusted, s.chain...)), nil
}

// read opens the store that the settings hold as text or locate, and names it
// for errors. The store is nil if there is none. A file's format is told from its content.
// A nil keyPassword leaves the key locked.
func read(settings map[string]string, prefix, inlineName, inlineRest string, keyPassword *string) (s *store, name string, err error) {
	name, password := inlineName, settings[prefix+".password"]
	data := []byte(settings[inlineName] + inlineRest)
	if path := settings[prefix+".location"]; len(data) == 0 {
		if path == "" {
			return nil, "", nil
		}
		name = prefix + ".location " + path
		data, err = text.ReadBytes(path, storeSizeMax)
	}
	switch {
	case err != nil:
	case bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")):
		s, err = decodeJKS(data, password, keyPassword)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		s, err = decodePEM(data, keyPassword)
	default:
		s, err = decodePKCS12(data, password)
	}
	if err != nil {
		return nil, name, fmt.Errorf("%s: %w", name, err)
	}
	return s, name, nil
}

var (
	errPassword    = errors.New("the store's password is wrong, or the file is damaged")
	errKeyPassword = errors.New("the key cannot be decrypted with ssl.key.password")
)

func decodePKCS12(data []byte, password string) (*store, error) {
	if trusted, err := pkcs12.DecodeTrustStore(data, password); err == nil {
		return &store{trusted: trusted}, nil
	}
	key, own, others, err := pkcs12.DecodeChain(data, password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return nil, errPassword
	case errors.As(err, new(pkcs12.NotImplementedError)):
		return nil, err
	case err != nil:
		return nil, errors.New("is not in PEM, JKS or PKCS12 with at most one key")
	}
	return &store{key: key, chain: append([]*x509.Certificate{own}, others...)}, nil
}

func decodeJKS(data []byte, password string, keyPassword *string) (*store, error) {
	file := jks.New(jks.WithOrderedAliases())
	// Java reads a store without its password, which only guards against changes.
	if err := file.Load(bytes.NewReader(data), []byte(password)); err != nil && (password != "" || err.Error() != "got invalid digest") {
		return nil, errPassword
	}
	s := &store{}
	for _, alias := range file.Aliases() {
		if entry, err := file.GetTrustedCertificateEntry(alias); err == nil {
			if s.trusted, err = appendCertificates(s.trusted, entry.Certificate); err != nil {
				return nil, err
			}
		}
		chain, err := file.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil || s.chain != nil {
			continue
		}
		if s.chain, err = appendCertificates(nil, chain...); err != nil {
			return nil, err
		}
		if keyPassword == nil {
			continue
		}
		entry, err := file.GetPrivateKeyEntry(alias, []byte(cmp.Or(*keyPassword, password)))
		if err != nil {
			return nil, errKeyPassword
		}
		if s.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func appendCertificates(parsed []*x509.Certificate, certificates ...jks.Certificate) ([]*x509.Certificate, error) {
	for _, raw := range certificates {
		certificate, err := x509.ParseCertificate(raw.Content)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, certificate)
	}
	return parsed, nil
}

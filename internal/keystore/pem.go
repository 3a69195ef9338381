package keystore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"regexp"

	"github.com/youmark/pkcs8"
)

// blockPattern is laxer than encoding/pem, since a .properties file joins a block's lines.
var blockPattern = regexp.MustCompile(`-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END`)

func decodePEM(data []byte, keyPassword *string) (*store, error) {
	s := &store{}
	for _, block := range blockPattern.FindAllSubmatch(data, -1) {
		content, err := base64.StdEncoding.DecodeString(string(bytes.Join(bytes.Fields(block[2]), nil)))
		switch kind := string(block[1]); {
		case err != nil:
			err = errors.New("a PEM block is not in base64")
		case kind == "CERTIFICATE":
			var certificate *x509.Certificate
			certificate, err = x509.ParseCertificate(content)
			s.chain = append(s.chain, certificate)
		case keyPassword == nil:
		case kind == "PRIVATE KEY":
			s.key, err = x509.ParsePKCS8PrivateKey(content)
		case kind == "RSA PRIVATE KEY":
			s.key, err = x509.ParsePKCS1PrivateKey(content)
		case kind == "EC PRIVATE KEY":
			s.key, err = x509.ParseECPrivateKey(content)
		case kind == "ENCRYPTED PRIVATE KEY":
			s.key, err = decryptKey(content, *keyPassword)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func decryptKey(content []byte, password string) (key crypto.PrivateKey, err error) {
	// The library hands a damaged key's sizes to crypto/cipher, which panics on them.
	defer func() {
		if recover() != nil || err != nil {
			err = errKeyPassword
		}
	}()
	return pkcs8.ParsePKCS8PrivateKey(content, []byte(password))
}

package auth

import (
	"crypto/subtle"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/security"
)

// errCredentials does not tell an unknown user from a wrong password.
var errCredentials = errors.New("the user name or the password is wrong")

// login is a SASL exchange in progress.
type login struct {
	step step // nil until a mechanism is chosen
	raw  bool // the tokens come in bare frames, as after version 0 of the handshake
}

// step answers a client's token. It names the user once that is proven.
type step func(token []byte) (answer []byte, user string, err error)

func (s *Session) admitBeforeLogin(request kmsg.Request) bool {
	handshake, isHandshake := request.(*kmsg.SASLHandshakeRequest)
	authenticate, isAuthenticate := request.(*kmsg.SASLAuthenticateRequest)
	switch chosen := s.login.step != nil; {
	case !chosen && request.Key() == kmsg.ApiVersions.Int16():
		return true
	case !chosen && isHandshake:
		s.call.Reply(s.chooseMechanism(handshake))
	case chosen && isAuthenticate:
		s.call.Reply(s.authenticate(authenticate))
	default:
		s.call.Hangup()
	}
	return false
}

func (s *Session) chooseMechanism(request *kmsg.SASLHandshakeRequest) kmsg.Response {
	response := &kmsg.SASLHandshakeResponse{}
	for _, mechanism := range s.Settings.Mechanisms {
		response.SupportedMechanisms = append(response.SupportedMechanisms, mechanism.Name)
		switch {
		case mechanism.Name != request.Mechanism:
		case mechanism.Name == security.Plain:
			s.login.step = plainStep(mechanism.Passwords)
		default:
			s.login.step = scramStep(s.Image, scramNumber(mechanism.Name))
		}
	}
	if s.login.raw = request.Version == 0; s.login.step == nil {
		response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		s.call.Dismiss()
	}
	return response
}

func (s *Session) authenticate(request *kmsg.SASLAuthenticateRequest) kmsg.Response {
	answer, err := s.takeToken(request.SASLAuthBytes)
	if err != nil {
		return &kmsg.SASLAuthenticateResponse{ErrorCode: kerr.SaslAuthenticationFailed.Code, ErrorMessage: new("Authentication failed: " + err.Error())}
	}
	return &kmsg.SASLAuthenticateResponse{SASLAuthBytes: answer}
}

func (s *Session) takeRawToken(token []byte) {
	if answer, err := s.takeToken(token); err == nil {
		s.call.SendRaw(answer)
	}
}

// takeToken gives each connection one try.
func (s *Session) takeToken(token []byte) ([]byte, error) {
	answer, user, err := s.login.step(token)
	if err != nil {
		s.call.Dismiss()
	} else if user != "" {
		s.login = login{}
		s.become(user)
	}
	return answer, err
}

// plainStep is RFC 4616.
func plainStep(passwords map[string]string) step {
	return func(token []byte) ([]byte, string, error) {
		parts := strings.Split(string(token), "\x00")
		if len(parts) != 3 {
			return nil, "", errors.New("a token of PLAIN has three parts")
		}
		actingAs, user := parts[0], parts[1]
		if password, known := passwords[user]; !known || subtle.ConstantTimeCompare([]byte(password), []byte(parts[2])) == 0 {
			return nil, "", errCredentials
		}
		return nil, user, checkActingAs(actingAs, user)
	}
}

func checkActingAs(authorizationID, user string) error {
	if authorizationID != "" && authorizationID != user {
		return errors.New("no user may act as another")
	}
	return nil
}

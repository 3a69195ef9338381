// Package auth guards the connections of real clients. It finds out who the
// client is, and then holds each request against the ACLs before a handler sees it.
//
// Brokers are told from clients by where their connections come from, never by
// what they say. Their own traffic has no guard.
package auth

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const (
	userPrefix = "User:"
	anonymous  = "ANONYMOUS"

	// loginFrameSizeMax is Kafka's sasl.server.max.receive.size.
	loginFrameSizeMax = 512 << 10
)

// Policy is what the sessions of one broker share.
type Policy struct {
	Settings         *security.Settings
	Image            *metadata.Image
	AutoCreateTopics bool
}

// Session is the guard of one connection.
type Session struct {
	*Policy
	call *wire.Call
	host netip.Addr

	principal    string // empty until the client is known
	unrestricted bool
	login        login
}

// NewSession begins to guard a connection.
func (p *Policy) NewSession(call *wire.Call) wire.Guard {
	s := &Session{Policy: p, call: call}
	s.host, _ = netip.ParseAddr(call.Origin.Host) // no ACL names the zero address
	switch name, mapped := p.Settings.PrincipalRules.Name(call.Origin.Subject); {
	case len(p.Settings.Mechanisms) > 0:
	case call.Origin.Subject == "":
		s.become(anonymous)
	case mapped:
		s.become(name)
	}
	return s
}

func (s *Session) become(user string) {
	s.principal = userPrefix + user
	s.unrestricted = !s.Settings.Authorizer || slices.Contains(s.Settings.SuperUsers, s.principal)
}

// Unrestricted reports whether no ACL binds the client.
func (s *Session) Unrestricted() bool { return s.unrestricted }

// TakeFrame implements wire.Guard.
func (s *Session) TakeFrame(frame []byte) (taken bool) {
	switch {
	case s.principal != "":
		return false
	case len(s.Settings.Mechanisms) == 0 || len(frame) > loginFrameSizeMax:
		s.call.Dismiss()
	case s.login.raw:
		s.takeRawToken(frame)
	default:
		return false
	}
	return true
}

// Admit implements wire.Guard.
func (s *Session) Admit(request kmsg.Request) (admitted bool) {
	if s.principal == "" {
		return s.admitBeforeLogin(request)
	}
	r := s.rule(request)
	if r.last {
		s.call.Dismiss()
	}
	s.call.Amend(r.amend)
	switch r.outcome {
	case handled:
		return true
	case answered:
		s.call.Reply(cmp.Or(r.answer, request.ResponseKind()))
	case ignored:
		s.call.Hangup()
	}
	return false
}

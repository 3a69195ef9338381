package scenario

import (
	"strings"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/node/config"
)

// secrets holds the broker's security settings. It lies behind a pointer, so
// that printing a Scenario shows none of them.
type secrets struct{ byName map[string]string }

// SecuritySettings returns what was given of the broker's listeners, TLS, SASL and
// authorizer. Only real clients meet those, so no case stores them. They may hold passwords.
func (s *Scenario) SecuritySettings() map[string]string {
	if s.secrets == nil {
		return nil
	}
	return s.secrets.byName
}

func (s *Scenario) noteSecurity(entries []config.Entry) {
	for _, entry := range entries {
		if entry.Scope == config.ScopeBroker && security.Concerns(entry.Name) {
			if s.secrets == nil {
				s.secrets = &secrets{map[string]string{}}
			}
			s.secrets.byName[entry.Name] = strings.TrimSpace(entry.Value)
		}
	}
}

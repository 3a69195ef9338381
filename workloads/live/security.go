package live

import (
	"crypto/tls"
	"fmt"

	"github.com/kafsim/kafsim/internal/keystore"
	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// readSecurity fails rather than serve with less security than the settings ask for. Without TLS its configuration is nil.
func readSecurity(s *scenario.Scenario) (settings *security.Settings, sockets *tls.Config, err error) {
	settings, err = security.Read(s.SecuritySettings())
	if err == nil && settings.TLS != nil {
		sockets, err = keystore.Server(settings.TLS)
	}
	if err != nil {
		err = fmt.Errorf("%w\nto serve without security, add --set broker.listeners= --set broker.authorizer.class.name=", err)
	}
	return settings, sockets, err
}

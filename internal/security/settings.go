// Package security reads from a broker's settings how its clients' listener is
// secured. No error quotes a password.
package security

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/internal/properties"
)

// The SASL mechanisms that kafsim has.
const (
	Plain    = "PLAIN"
	SCRAM256 = "SCRAM-SHA-256"
	SCRAM512 = "SCRAM-SHA-512"
)

const standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

// Settings are the security of a cluster. The zero value lets anyone do anything.
type Settings struct {
	// TLS holds the listener's ssl.* settings. It is nil without TLS.
	TLS map[string]string
	// Mechanisms is empty without SASL.
	Mechanisms []Mechanism
	// PrincipalRules name the holder of a certificate.
	PrincipalRules PrincipalRules

	Authorizer    bool
	SuperUsers    []string // principals, such as User:admin
	AllowEveryone bool     // to use a resource that has no ACL

	// Used names the given settings that had a say.
	Used []string
}

// Mechanism is a way to log in.
type Mechanism struct {
	Name string
	// Passwords are by user. For SCRAM they are only the first users of the cluster.
	Passwords map[string]string
}

// Concerns reports whether Read may look at a broker's setting.
func Concerns(name string) bool {
	return slices.ContainsFunc([]string{
		"ssl.", "sasl.", "listener", "controller.listener.names", "inter.broker.listener.name",
		"authorizer.class.name", "super.users", "allow.everyone.if.no.acl.found", "config.providers",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Read interprets a broker's settings, by name.
func Read(given map[string]string) (*Settings, error) {
	r := reader{given: given}
	err := errors.Join(r.readListener(), r.readAuthorizer())
	for _, name := range r.Used {
		if given["config.providers"] != "" && strings.Contains(given[name], "${") {
			return nil, fmt.Errorf("%s holds a ${...} placeholder, which kafsim never expands", name)
		}
	}
	return &r.Settings, err
}

type reader struct {
	Settings
	given  map[string]string
	prefix string // of the listener's own settings
}

// get returns the first of the settings that is given.
func (r *reader) get(names ...string) (name, value string) {
	for _, name := range names {
		if value, given := r.given[name]; given {
			r.Used = append(r.Used, name)
			return name, value
		}
	}
	return names[0], ""
}

func (r *reader) value(names ...string) string {
	_, value := r.get(names...)
	return value
}

func split(list, separator string) (items []string) {
	for item := range strings.SplitSeq(list, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// clientListener names the first listener that is not the controllers' and, if
// there is a choice, not the brokers' own either.
func (r *reader) clientListener() string {
	controllers := split(strings.ToUpper(cmp.Or(r.value("controller.listener.names"), "CONTROLLER")), ",")
	internal := strings.ToUpper(r.value("inter.broker.listener.name"))
	fallback := "PLAINTEXT"
	for _, listener := range split(strings.ToUpper(r.value("listeners")), ",") {
		switch name, _, _ := strings.Cut(listener, "://"); {
		case name == internal:
			fallback = name
		case !slices.Contains(controllers, name):
			return name
		}
	}
	return fallback
}

func (r *reader) readListener() error {
	listener := r.clientListener()
	r.prefix = "listener.name." + strings.ToLower(listener) + "."
	protocol := listener
	for _, pair := range split(strings.ToUpper(r.value("listener.security.protocol.map")), ",") {
		if mapped, found := strings.CutPrefix(pair, listener+":"); found {
			protocol = strings.TrimSpace(mapped)
		}
	}
	switch protocol {
	case "PLAINTEXT":
		return nil
	case "SSL":
		return r.readTLS()
	case "SASL_PLAINTEXT":
		return r.readSASL()
	case "SASL_SSL":
		err := errors.Join(r.readTLS(), r.readSASL())
		r.TLS["ssl.client.auth"] = r.given[r.prefix+"ssl.client.auth"] // with SASL, Kafka heeds only the listener's own
		return err
	}
	return fmt.Errorf("listener.security.protocol.map must map the listener %.40q to PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", listener)
}

func (r *reader) readTLS() (err error) {
	r.TLS = map[string]string{}
	for _, given := range slices.Sorted(maps.Keys(r.given)) {
		if name := strings.TrimPrefix(given, r.prefix); strings.HasPrefix(name, "ssl.") {
			r.TLS[name] = r.value(r.prefix+name, name)
		}
	}
	r.PrincipalRules, err = parsePrincipalRules(r.TLS["ssl.principal.mapping.rules"])
	return err
}

func (r *reader) readSASL() error {
	for _, name := range split(r.value(r.prefix+"sasl.enabled.mechanisms", "sasl.enabled.mechanisms"), ",") {
		if name != Plain && name != SCRAM256 && name != SCRAM512 {
			continue
		}
		passwords, err := r.readUsers(name)
		if err != nil {
			return err
		}
		r.Mechanisms = append(r.Mechanisms, Mechanism{name, passwords})
	}
	if len(r.Mechanisms) == 0 {
		return errors.New("sasl.enabled.mechanisms must name PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	return nil
}

func (r *reader) readUsers(mechanism string) (passwords map[string]string, err error) {
	name, line := r.get(r.prefix+strings.ToLower(mechanism)+".sasl.jaas.config", "sasl.jaas.config")
	var options map[string]string
	if line != "" {
		if options, err = properties.ParseJAAS(line); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	passwords = map[string]string{}
	// Kafka's operator adds the brokers' own user when the storage is formatted.
	if user := options["username"]; mechanism != Plain && user != "" && options["password"] != "" {
		passwords[user] = options["password"]
	}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		if user, found := strings.CutPrefix(option, "user_"); found && user != "" && options[option] != "" {
			passwords[user] = options[option]
		}
	}
	if mechanism == Plain && len(passwords) == 0 {
		return nil, fmt.Errorf(`%s must give the users of PLAIN, each as user_NAME="PASSWORD"`, name)
	}
	return passwords, nil
}

func (r *reader) readAuthorizer() error {
	switch r.value("authorizer.class.name") {
	case "":
		return nil
	case standardAuthorizer:
	default:
		return errors.New("authorizer.class.name must be empty or " + standardAuthorizer + ", since kafsim can run no other class")
	}
	r.Authorizer, r.SuperUsers = true, split(r.value("super.users"), ";")
	r.AllowEveryone = strings.EqualFold(r.value("allow.everyone.if.no.acl.found"), "true")
	if slices.ContainsFunc(r.SuperUsers, func(user string) bool { return !strings.Contains(user, ":") }) {
		return errors.New("super.users must list principals between semicolons, such as User:alice;User:bob")
	}
	return nil
}

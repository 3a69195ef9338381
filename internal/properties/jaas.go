package properties

import (
	"errors"
	"regexp"
	"strings"
)

const (
	jaasGap   = `(?:\s|/\*.*?\*/|//[^\n]*)*`
	jaasToken = `("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s"'=;]+)`
)

var (
	jaasModulePattern = regexp.MustCompile(`^` + jaasGap + `[\w.$]+\s+(?i:required|requisite|sufficient|optional)\b`)
	jaasOptionPattern = regexp.MustCompile(`^` + jaasGap + jaasToken + `\s*=\s*` + jaasToken)
	jaasEndPattern    = regexp.MustCompile(`^` + jaasGap + `;` + jaasGap + `$`)
	jaasEscapePattern = regexp.MustCompile(`\\(.)`)

	errJAAS = errors.New(`must have the form LoginModule required name="value" ...; with one login module and a semicolon at its end`)
)

// ParseJAAS returns the options of the login module in a sasl.jaas.config. The
// error quotes nothing, and reads on from the setting's name.
func ParseJAAS(line string) (map[string]string, error) {
	module := jaasModulePattern.FindString(line)
	if module == "" {
		return nil, errJAAS
	}
	options := map[string]string{}
	for line = line[len(module):]; !jaasEndPattern.MatchString(line); {
		option := jaasOptionPattern.FindStringSubmatch(line)
		if option == nil {
			return nil, errJAAS
		}
		options[unquote(option[1])] = unquote(option[2])
		line = line[len(option[0]):]
	}
	return options, nil
}

func unquote(token string) string {
	if !strings.ContainsAny(token[:1], `"'`) {
		return token
	}
	return jaasEscapePattern.ReplaceAllString(token[1:len(token)-1], "$1")
}

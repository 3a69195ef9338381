package security

import (
	"errors"
	"regexp"
	"strings"
)

var (
	rulePattern  = regexp.MustCompile(`^\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,|$)`)
	groupPattern = regexp.MustCompile(`\$(\d+)|\\(.)`)

	errRules = errors.New("ssl.principal.mapping.rules must be a list of RULE:pattern/replacement/[LU] and DEFAULT, with patterns in RE2's syntax")
)

// PrincipalRules are ssl.principal.mapping.rules. Without any, a subject is its own name.
type PrincipalRules []principalRule

type principalRule struct {
	pattern     *regexp.Regexp // nil for DEFAULT
	replacement string
	letterCase  string
}

func parsePrincipalRules(text string) (rules PrincipalRules, err error) {
	for text != "" {
		parts := rulePattern.FindStringSubmatch(text)
		if parts == nil {
			return nil, errRules
		}
		text = text[len(parts[0]):]
		rule := principalRule{letterCase: parts[3], replacement: groupPattern.ReplaceAllStringFunc(parts[2], respell)}
		if strings.Contains(parts[0], "RULE:") {
			if rule.pattern, err = regexp.Compile("^(?:" + parts[1] + ")$"); err != nil {
				return nil, errRules
			}
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// respell turns a group or an escape in a Java replacement into Go's.
func respell(java string) string {
	if java[0] == '$' {
		return "${" + java[1:] + "}"
	}
	return strings.ReplaceAll(java[1:], "$", "$$")
}

// Name returns the user that a certificate's subject stands for, if a rule matches.
func (rules PrincipalRules) Name(subject string) (name string, ok bool) {
	for _, rule := range rules {
		if rule.pattern == nil {
			return subject, true
		}
		if !rule.pattern.MatchString(subject) {
			continue
		}
		switch name = rule.pattern.ReplaceAllString(subject, rule.replacement); rule.letterCase {
		case "L":
			name = strings.ToLower(name)
		case "U":
			name = strings.ToUpper(name)
		}
		return name, true
	}
	return subject, len(rules) == 0
}

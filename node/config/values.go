package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// swallowedLinePattern finds the next line inside a value, where a stray
	// backslash puts it. That line may hold a secret.
	swallowedLinePattern = regexp.MustCompile(`(?i)\.\w+\s*=|(password|passphrase|secret|jaas\.config)\s*[=: ]`)
	commentPattern       = regexp.MustCompile(`\s(#|//)`)
	// harmlessValuePattern matches the values that an error may repeat.
	harmlessValuePattern = regexp.MustCompile(`^[-+\w.,: ]{1,24}$`)
)

const commentAdvice = "in a .properties file a comment after a value is part of the value, so move it to a line of its own"

func hasPlaceholder(text string) bool { return strings.Contains(text, "${") }

// misreading says why a value cannot mean what its author wanted, whatever its type.
func misreading(entry Entry) string {
	switch {
	case commentPattern.MatchString(entry.Value):
		return "is followed by a comment: " + commentAdvice
	case hasPlaceholder(entry.Value):
		return fmt.Sprintf("holds a ${...} placeholder, which kafsim never expands: give the value with --set %s.%s=VALUE", entry.Scope, entry.Name)
	case swallowedLinePattern.MatchString(entry.Value):
		return "seems to hold another setting: look for a stray backslash or a missing line break"
	}
	return ""
}

// whatWasGiven ends the error about a value. It repeats only what is too plain to be a secret.
func whatWasGiven(text string) string {
	switch {
	case text == "":
		return ", but is empty"
	case harmlessValuePattern.MatchString(text):
		return ", but is " + strconv.Quote(text)
	case strings.Contains(text, "#"):
		return "; " + commentAdvice
	case strings.ContainsAny(text, `"'“”‘’`):
		return "; quotes are part of the value, so remove them"
	}
	return ""
}

// tolerate returns the value to parse, and warns where kafsim takes one that Kafka treats otherwise.
func (r *resolver) tolerate(entry Entry) string {
	switch entry.Name {
	case "acks":
		if entry.Value != "all" && strings.EqualFold(entry.Value, "all") {
			r.warn(entry.Source, fmt.Sprintf("acks=%s is taken as all, but Kafka refuses it: write it in lower case", entry.Value))
			return "all"
		}
	case "segment.bytes", "log.segment.bytes", "offsets.topic.segment.bytes", "transaction.state.log.segment.bytes":
		if size, err := strconv.Atoi(entry.Value); err == nil && size < 1<<20 {
			r.warn(entry.Source, fmt.Sprintf("%s=%d works in kafsim, but Kafka refuses less than 1048576", entry.Name, size))
		}
	case "replica.selector.class":
		if entry.Value != "" && entry.Value != rackAwareClass {
			r.warn(entry.Source, "replica.selector.class names a class that kafsim cannot run, so leaders serve all reads")
		}
	case "partitioner.class":
		if entry.Value != "" && entry.Value != roundRobinClass {
			r.warn(entry.Source, "partitioner.class names a class that kafsim cannot run, so the default partitioner is used")
		}
	}
	return entry.Value
}

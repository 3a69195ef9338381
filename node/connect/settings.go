package connect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config"
)

// Settings are those of a worker, a connector or a task, under Kafka's names.
type Settings map[string]string

// With returns a copy with other settings laid over it.
func (s Settings) With(over Settings) Settings {
	merged := make(Settings, len(s)+len(over))
	maps.Copy(merged, s)
	maps.Copy(merged, over)
	return merged
}

// Below returns the settings whose names have a prefix, without that.
func (s Settings) Below(prefix string) Settings {
	below := Settings{}
	// unordered: it fills a map
	for name, value := range s {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			below[rest] = value
		}
	}
	return below
}

// SettingError is a mistake in the setting of that Name.
type SettingError struct{ Name, Problem string }

func (e *SettingError) Error() string { return e.Name + " " + e.Problem }

// Reader gives settings their types. After a mistake it returns the default and
// goes on, so that Err has them all. It notes each name that it is asked for.
type Reader struct {
	settings Settings
	prefix   string
	notes    *notes
}

type notes struct {
	asked    []string
	mistakes []*SettingError
}

// Reader starts to read the settings.
func (s Settings) Reader() *Reader { return &Reader{settings: s, notes: &notes{}} }

// Below reads the names that have a prefix. Its mistakes are also r's.
func (r *Reader) Below(prefix string) *Reader { return &Reader{r.settings, r.prefix + prefix, r.notes} }

// Settings is all that r reads. Do not modify it.
func (r *Reader) Settings() Settings { return r.settings }

// Mistakes lists those so far.
func (r *Reader) Mistakes() []*SettingError { return r.notes.mistakes }

// Err joins the mistakes so far.
func (r *Reader) Err() error {
	failures := make([]error, len(r.notes.mistakes))
	for i, mistake := range r.notes.mistakes {
		failures[i] = mistake
	}
	return errors.Join(failures...)
}

// Note adds whole names to those that were Asked for, when something else has read them.
func (r *Reader) Note(names ...string) { r.notes.asked = append(r.notes.asked, names...) }

// Asked lists the names that have an effect, whether or not they were given.
func (r *Reader) Asked() []string { return r.notes.asked }

// Refuse notes a setting's first mistake. The problem follows the name in a sentence.
func (r *Reader) Refuse(name, problem string) {
	if !slices.ContainsFunc(r.notes.mistakes, func(known *SettingError) bool { return known.Name == r.prefix+name }) {
		r.notes.mistakes = append(r.notes.mistakes, &SettingError{r.prefix + name, problem})
	}
}

// Text reads a string, which is the default if absent or empty.
func (r *Reader) Text(name, initial string) string {
	r.notes.asked = append(r.notes.asked, r.prefix+name)
	switch text := strings.TrimSpace(r.settings[r.prefix+name]); {
	case strings.Contains(text, "${"):
		r.Refuse(name, "holds a ${...} placeholder, which kafsim never expands")
	case strings.Contains(text, " #"):
		r.Refuse(name, "is followed by a comment, which in a .properties file is part of the value")
	case text != "":
		return text
	}
	return initial
}

// Required reads a string that has no default.
func (r *Reader) Required(name string) string {
	if strings.TrimSpace(r.settings[r.prefix+name]) == "" {
		r.Refuse(name, "is missing, and has no default")
	}
	return r.Text(name, "")
}

// Topic reads the name of a topic. Without a default it is required.
func (r *Reader) Topic(name, initial string) string {
	topic := r.Text(name, initial)
	if topic == "" {
		return r.Required(name)
	}
	if err := config.CheckTopicName(topic); err != nil {
		r.Refuse(name, "is no topic: "+err.Error())
	} else if config.IsKafkasOwnTopic(topic) {
		r.Refuse(name, "is one of Kafka's own topics")
	}
	return topic
}

// List reads words that commas separate.
func (r *Reader) List(name, initial string) (words []string) {
	for word := range strings.SplitSeq(r.Text(name, initial), ",") {
		if word = strings.TrimSpace(word); word != "" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// Pattern reads a list of regular expressions as one that matches whole names. It is never nil.
// Only an absent setting has the default: as in Kafka, a blank one matches no name.
func (r *Reader) Pattern(name, initial string) *regexp.Regexp {
	if _, given := r.settings[r.prefix+name]; given {
		initial = ""
	}
	pattern, err := regexp.Compile("^(?:" + strings.Join(r.List(name, initial), "|") + ")$")
	if err != nil {
		r.Refuse(name, "must be a list of regular expressions in RE2's syntax: "+err.Error())
		return regexp.MustCompile("^$")
	}
	return pattern
}

// Int reads a whole number within bounds.
func (r *Reader) Int(name string, initial, least, most int64) int64 {
	text := r.Text(name, "")
	number, err := strconv.ParseInt(text, 10, 64)
	if err == nil && least <= number && number <= most {
		return number
	}
	if text != "" {
		r.Refuse(name, fmt.Sprintf("must be a whole number from %d to %d, but is %.24q", least, most, text))
	}
	return initial
}

// Millis reads milliseconds, no fewer than least.
func (r *Reader) Millis(name string, initial, least time.Duration) time.Duration {
	return time.Duration(r.Int(name, initial.Milliseconds(), least.Milliseconds(), math.MaxInt32)) * time.Millisecond
}

// Replicas reads a replication factor. For Kafka's -1, the broker's default, it returns zero.
func (r *Reader) Replicas(name string, initial int16) int16 {
	return int16(r.countOrDefault(name, int64(initial), math.MaxInt16))
}

func (r *Reader) partitions(name string, initial int32) int32 {
	const partitionsMax = 10_000
	return int32(r.countOrDefault(name, int64(initial), partitionsMax))
}

func (r *Reader) countOrDefault(name string, initial, most int64) int64 {
	count := r.Int(name, initial, -1, most)
	if count == 0 {
		r.Refuse(name, "must be at least 1, or -1 for the broker's default")
	}
	return max(count, 0)
}

// Choice reads one of some words, in any case. The first is the default.
func (r *Reader) Choice(name string, words ...string) string {
	text := r.Text(name, words[0])
	if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) }); i >= 0 {
		return words[i]
	}
	r.Refuse(name, fmt.Sprintf("must be one of %s, but is %.24q", strings.Join(words, ", "), text))
	return words[0]
}

// Bool reads true or false.
func (r *Reader) Bool(name string, initial bool) bool {
	return r.Choice(name, strconv.FormatBool(initial), strconv.FormatBool(!initial)) == "true"
}

// Producer lays the settings below each prefix, in turn, over a base and Kafka's defaults.
func (r *Reader) Producer(base Settings, prefixes ...string) config.Producer {
	return readClient(r, base, prefixes, config.ResolveProducer)
}

// Consumer is like Producer.
func (r *Reader) Consumer(base Settings, prefixes ...string) config.Consumer {
	return readClient(r, base, prefixes, config.ResolveConsumer)
}

func readClient[C any](r *Reader, base Settings, prefixes []string, resolve func(map[string]string) (C, map[string]string, error)) C {
	for _, prefix := range prefixes {
		base = base.With(r.settings.Below(r.prefix + prefix))
	}
	client, heeded, err := resolve(base)
	if err != nil {
		r.Refuse(strings.Join(prefixes[max(len(prefixes)-1, 0):], "")+"*", "holds a mistake: "+err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(heeded)) {
		for _, prefix := range prefixes {
			r.notes.asked = append(r.notes.asked, r.prefix+prefix+name)
		}
	}
	return client
}

// Connection reads the timeouts and backoffs that all of a worker's clients share, as a base for Producer and Consumer.
func (r *Reader) Connection() Settings {
	shared := Settings{}
	for _, name := range []string{
		"request.timeout.ms", "retry.backoff.ms", "retry.backoff.max.ms", "reconnect.backoff.ms", "reconnect.backoff.max.ms",
		"socket.connection.setup.timeout.ms", "socket.connection.setup.timeout.max.ms", "metadata.max.age.ms",
	} {
		if millis := r.Int(name, 0, 1, time.Hour.Milliseconds()); millis > 0 {
			shared[name] = strconv.FormatInt(millis, 10)
		}
	}
	return shared
}

package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/ksql"
)

// KSQL is the program that runs a script of SQL as a stream processor.
const KSQL Program = "ksql"

const (
	nameSQL   = "sql"
	nameInput = "input"
	// inline turns the name of a key that takes a path into that of the key that takes the content.
	inline = "_text"
	// A case holds both files as JSON, which may take six bytes for one.
	sqlSizeMax, inputSizeMax = 256 << 10, 2 << 20
)

// Script is what the program KSQL runs. It holds the content of the files, so that a case needs neither.
type Script struct {
	SQL   string `json:"sql_text,omitempty"`
	Input string `json:"input_text,omitempty"`
}

func (s *Script) knobs() []knob {
	// readScriptFile has replaced each entry that does name one.
	unread := setter{takes: typed("string"), set: func(string) error { return errors.New("must name a file") }}
	return []knob{
		{scopeWorkload, nameSQL, unread}, {scopeWorkload, nameSQL + inline, setText(&s.SQL)},
		{scopeWorkload, nameInput, unread}, {scopeWorkload, nameInput + inline, setText(&s.Input)},
	}
}

// readScriptFile replaces an entry that names a script or its input with one that holds it. Any other stays as it is.
func readScriptFile(entry config.Entry, directory string) (config.Entry, error) {
	sizeMax := map[string]int64{nameSQL: sqlSizeMax, nameInput: inputSizeMax}[entry.Name]
	path := strings.TrimSpace(entry.Value)
	if entry.Scope != scopeWorkload || sizeMax == 0 || path == "" {
		return entry, nil
	}
	if strings.ContainsAny(path, "\n;{") {
		return entry, fmt.Errorf("workload.%s takes the name of a file: give the content as workload.%[1]s%s", entry.Name, inline)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(directory, path)
	}
	content, err := text.ReadFile(path, sizeMax)
	if err == nil && strings.TrimSpace(content) == "" {
		err = fmt.Errorf("%s: the file is empty", path)
	}
	if err != nil {
		return entry, fmt.Errorf("workload.%s: %w", entry.Name, err)
	}
	return config.Entry{Scope: scopeWorkload, Name: entry.Name + inline, Value: content, Source: config.Source{Origin: config.FromFile, File: path}}, nil
}

// placeIn begins an error about a text with where that came from.
func placeIn(name string, source config.Source, err error) error {
	if source.Origin == config.FromFile {
		return fmt.Errorf("%s: %w", source, err)
	}
	return fmt.Errorf("%s: in workload.%s%s, %w", source, name, inline, err)
}

// CompileScript returns the script of the program KSQL, for one run.
func (s *Scenario) CompileScript() (*ksql.Script, error) {
	partitions := map[string]int{}
	for _, topic := range s.Topics {
		partitions[topic.Name] = topic.Partitions
	}
	return ksql.Compile(s.Workload.SQL, partitions, s.Topics[0].Partitions)
}

// scriptTopics makes the script's inputs the scenario's topics. What is listed of one lies over what the script says.
func (s *Scenario) scriptTopics(listed []topicDraft, below, above []config.Entry, source config.Source) (topics []topicDraft, err error) {
	if strings.TrimSpace(s.Workload.SQL) == "" {
		return nil, errors.New("the program ksql needs a script: name its file as workload.sql")
	}
	usual, err := partitionsIn(below, above)
	partitions := map[string]int{}
	for i := 0; i < len(listed) && err == nil; i++ {
		partitions[listed[i].name], err = partitionsIn(listed[i].entries, above)
	}
	if err != nil {
		return nil, err
	}
	script, err := ksql.Compile(s.Workload.SQL, partitions, usual)
	if err != nil {
		return nil, placeIn(nameSQL, source, err)
	}
	for _, topic := range script.Topics() {
		if topic.Replicas > s.Cluster.Brokers {
			return nil, placeIn(nameSQL, source, fmt.Errorf("topic %s has REPLICAS=%d, but cluster.brokers is %d", topic.Name, topic.Replicas, s.Cluster.Brokers))
		} else if !topic.Written {
			topics = append(topics, draftOf(topic, source))
		}
	}
	for _, given := range listed {
		i := slices.IndexFunc(topics, func(t topicDraft) bool { return t.name == given.name })
		if i < 0 {
			return nil, fmt.Errorf("the topic %s is no input of the script: leave it out of the topics", given.name)
		}
		topics[i].entries = append(topics[i].entries, given.entries...)
	}
	if script.UsesRegistry() {
		s.Cluster.Registries = cmp.Or(s.Cluster.Registries, 1)
	}
	return topics, nil
}

// partitionsIn is 0 if no entry gives a number.
func partitionsIn(entries, above []config.Entry) (int, error) {
	var topic Topic
	_, err := turn(topic.knobs(), slices.Concat(entries, above))
	return topic.Partitions, err
}

func draftOf(topic ksql.Topic, source config.Source) topicDraft {
	draft := topicDraft{name: topic.Name, entries: []config.Entry{topicEntry(namePartitions, int64(topic.Partitions), source)}}
	if topic.Replicas > 0 {
		draft.entries = append(draft.entries, topicEntry(nameReplicas, int64(topic.Replicas), source))
	}
	return draft
}

func topicEntry(name string, number int64, source config.Source) config.Entry {
	return config.Entry{Scope: config.ScopeTopic, Name: name, Value: strconv.FormatInt(number, 10), Source: source}
}

// anyTimestamp lets topics take and keep a user's records, whose times have nothing to do with the simulated clock.
func anyTimestamp() []config.Entry {
	source := config.Source{Origin: config.FromScenario}
	return []config.Entry{topicEntry("retention.ms", -1, source), topicEntry("message.timestamp.after.max.ms", math.MaxInt64, source)}
}

// checkScript refuses now what a run would stumble over.
func (s *Scenario) checkScript(sourceOf func(name string) config.Source) error {
	w := s.Workload
	if w.Program != KSQL {
		if w.Script != (Script{}) {
			return errors.New("only the program ksql takes workload.sql and workload.input: start from the scenario ksql")
		}
		return nil
	}
	if len(w.SQL) > sqlSizeMax || len(w.Input) > inputSizeMax {
		return fmt.Errorf("a script may have %d bytes, and its input %d", sqlSizeMax, inputSizeMax)
	}
	script, err := s.CompileScript()
	if err != nil {
		return placeIn(nameSQL, sourceOf(nameSQL+inline), err)
	}
	inputs, err := script.Inputs(w.Input)
	if err == nil && w.Input != "" && len(inputs) == 0 {
		err = errors.New("there is no record")
	}
	if err != nil {
		return placeIn(nameInput, sourceOf(nameInput+inline), err)
	}
	return nil
}

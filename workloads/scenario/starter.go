package scenario

import (
	"cmp"
	_ "embed" // for the template
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/scenario/internal/described"
	"github.com/kafsim/kafsim/workloads/scenario/internal/librdkafka"
)

const descriptionSizeMax = 16 << 20

// Origins are the user's files that a new scenario is made of. Each may be empty.
type Origins struct {
	// Overrides gives the .properties files.
	Overrides
	// Librdkafka says that the clients' files are that library's, even if no name in them shows it.
	Librdkafka bool
	// Described holds what `kafka-topics --describe` and `kafka-configs --describe` printed.
	Described []string
}

//go:embed starter.yaml.tmpl
var starterTemplate string

// Starter returns a scenario file with comments, for a user to edit: the reference
// scenario under a new name, with what the files say. It also returns that scenario, for its warnings.
func Starter(name string, origins Origins) (string, *Scenario, error) {
	s, err := origins.resolve()
	if err != nil {
		return "", nil, err
	}
	s.Name = name
	parsed, err := template.New("").Funcs(template.FuncMap{"value": quoteIfNeeded, "remark": s.remark}).Parse(starterTemplate)
	if err != nil {
		return "", nil, err
	}
	var content strings.Builder
	err = parsed.Execute(&content, s.document())
	return content.String(), s, err
}

func (o Origins) resolve() (*Scenario, error) {
	reference, referenceErr := readDraft(Reference)
	above, err := o.entries()
	if err = cmp.Or(referenceErr, err); err != nil {
		return nil, err
	}
	above, warnings := o.translate(above)
	var cluster described.Cluster
	for _, path := range o.Described {
		content, err := text.ReadFile(path, descriptionSizeMax)
		if err == nil {
			err = cluster.Read(path, content)
		}
		if err != nil {
			return nil, err
		}
	}
	d := *reference
	if len(o.Described) > 0 {
		if err := d.takeOver(cluster); err != nil {
			return nil, err
		}
	}
	// What a running broker says is newer than its file.
	s, err := (&variety{reference: reference, above: slices.Concat(above, cluster.Defaults, cluster.Own), overrides: o.Overrides}).resolve(&d)
	if err != nil {
		return nil, err
	}
	s.Warnings = append(warnings, s.Warnings...)
	return s, nil
}

// translate replaces the entries of each client's file that is librdkafka's.
func (o Origins) translate(entries []config.Entry) (translated []config.Entry, warnings []string) {
	for _, scope := range []config.Scope{config.ScopeProducer, config.ScopeConsumer} {
		inFile := func(e config.Entry) bool { return e.Scope == scope && e.Source.Origin == config.FromFile }
		file := slices.DeleteFunc(slices.Clone(entries), func(e config.Entry) bool { return !inFile(e) })
		if len(file) > 0 && (o.Librdkafka || librdkafka.Recognize(file)) {
			entries = append(librdkafka.Translate(file), slices.DeleteFunc(entries, inFile)...)
			warnings = append(warnings, fmt.Sprintf("%s: read with librdkafka's names and defaults; the simulated %s still behaves as Java's does", file[0].Source.File, scope))
		}
	}
	return entries, warnings
}

// takeOver gives the draft a cluster's topics and size. A broker setting that the cluster does not
// mention is Kafka's default there, so the draft's own go.
func (d *draft) takeOver(cluster described.Cluster) error {
	d.entries = slices.DeleteFunc(slices.Clone(d.entries), func(e config.Entry) bool { return e.Scope == config.ScopeBroker })
	usual, brokers := d.topics, len(cluster.Brokers)
	d.topics = nil
	for _, topic := range cluster.Topics {
		replicas, _ := strconv.Atoi(topic.Replicas) // it is empty if unknown
		brokers = max(brokers, replicas)
		if err := d.addDescribed(topic); err != nil {
			return err
		}
	}
	if len(d.topics) == 0 {
		d.topics = usual
	} else if !slices.ContainsFunc(cluster.Topics, func(t *described.Topic) bool { return t.Replicas == "" }) {
		d.entries = append(d.entries, config.Entry{Scope: scopeCluster, Name: "brokers", Value: strconv.Itoa(brokers), Source: cluster.Topics[0].Source})
	}
	return nil
}

func (d *draft) addDescribed(topic *described.Topic) error {
	scope, partitions, replicas := config.ScopeTopic, namePartitions, nameReplicas
	switch topic.Name {
	case event.OffsetsTopic:
		scope, partitions, replicas = config.ScopeBroker, "offsets.topic.num.partitions", "offsets.topic.replication.factor"
	case event.TransactionsTopic:
		scope, partitions, replicas = config.ScopeBroker, "transaction.state.log.num.partitions", "transaction.state.log.replication.factor"
	}
	var shape []config.Entry
	if topic.Replicas != "" {
		shape = []config.Entry{{Scope: scope, Name: partitions, Value: topic.Partitions, Source: topic.Source}, {Scope: scope, Name: replicas, Value: topic.Replicas, Source: topic.Source}}
	}
	switch err := d.checkTopicName(topic.Name); {
	case scope == config.ScopeBroker:
		d.entries = append(d.entries, shape...)
	case strings.HasPrefix(topic.Name, "_"): // Kafka's own, or a tool's
	case err != nil:
		return fmt.Errorf("%s: %w", topic.Source, err)
	case len(d.topics) == topicsMax:
		return fmt.Errorf("%s: more than %d topics: describe only those that matter, with --topic", topic.Source, topicsMax)
	default:
		d.topics = append(d.topics, topicDraft{name: topic.Name, entries: append(shape, topic.Settings...)})
	}
	return nil
}

// remark keeps a warning with the line that it is about.
func (s *Scenario) remark(name string) string {
	if slices.ContainsFunc(s.Safety, func(setting Setting) bool { return setting.Name == name && setting.Flattering }) {
		return "  # safer than your own settings: check it"
	}
	return ""
}

var plainValuePattern = regexp.MustCompile(`^-?\w[\w.-]*$`)

func quoteIfNeeded(text string) string {
	if plainValuePattern.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

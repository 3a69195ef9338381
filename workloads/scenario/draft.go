package scenario

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario/internal/tree"
)

// version is that of the scenario format.
const version = 1

// draft is a scenario as its file has it, before layering.
type draft struct {
	path        string // empty for a built-in scenario
	name        string
	description string
	base        *draft         // the built-in scenario that it extends, if any
	entries     []config.Entry // of every scope
	topics      []topicDraft
	faults      *nemesis.Profile // nil if omitted
	schedule    []faultDraft
	allow       []string
	defect      string
	choices     []choice // its own, not its base's
	bare        *draft   // itself as it was before it inherited
}

type topicDraft struct {
	name    string
	entries []config.Entry // of topic scope, the shape included
}

// field is a key of a YAML map, and what reads its value.
type field struct {
	key  string
	read func(tree.Node) error
}

func parseDraft(path, content string) (*draft, error) {
	d := &draft{path: path, name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
	root, err := tree.Parse(content)
	if err == nil {
		err = d.read(root)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	bare := *d
	d.bare = &bare
	d.inherit()
	return d, nil
}

func (d *draft) extend(name string) (err error) {
	if !slices.Contains(Builtins(), name) {
		return fmt.Errorf("%.80q is not a built-in scenario%s", name, suggest(name, Builtins()))
	}
	d.base, err = readDraft(name)
	return err
}

// inherit lays the draft over the one that it extends. Its own topics and faults replace the base's.
func (d *draft) inherit() {
	if d.base == nil {
		return
	}
	d.entries, d.schedule = slices.Concat(d.base.entries, d.entries), slices.Concat(d.base.schedule, d.schedule)
	d.faults, d.allow = cmp.Or(d.faults, d.base.faults), appendNew(slices.Clip(d.allow), d.base.allow...)
	d.defect = cmp.Or(d.defect, d.base.defect)
	if len(d.topics) == 0 {
		d.topics = d.base.topics
	}
}

func (d *draft) read(root tree.Node) error {
	if root.Shape != tree.Map {
		return root.Refuse("not a scenario: it holds %s; `kafsim init` writes one to start from", root.Shape)
	}
	// The version comes first, since a newer one explains unknown keys.
	for _, child := range root.Children {
		if child.Key == "expect" {
			return child.Refuse("this is a case, not a scenario: use `kafsim replay`")
		}
		if child.Key == "version" {
			if err := scalar(checkVersion)(child); err != nil {
				return err
			}
		}
	}
	fields := []field{
		{"version", func(tree.Node) error { return nil }},
		{"name", scalar(d.setName)},
		{"description", scalar(setText(&d.description).set)},
		{"extends", scalar(d.extend)},
		{"defect", scalar(func(id string) error {
			d.defect = id
			return checkDefect(id)
		})},
	}
	return readFields(root, append(fields, d.contentFields()...))
}

// contentFields are the keys that an alternative of vary has too.
func (d *draft) contentFields() []field {
	fields := []field{
		{"vary", each(tree.Map, settingsMax, d.readChoice)},
		{nameController, d.setting(scopeCluster, nameController, &d.entries)},
		{"topics", d.readTopics},
		{"faults", scalar(func(text string) error {
			d.faults = new(nemesis.Profile)
			return d.faults.UnmarshalText([]byte(text))
		})},
		{"schedule", each(tree.List, faultsMax, d.readFault)},
		{"allow", each(tree.List, allowedMax, scalar(d.addAllowed))},
	}
	for _, scope := range scopes {
		fields = append(fields, field{string(scope), d.settings(scope, &d.entries)})
	}
	return fields
}

func checkVersion(text string) error {
	switch number, err := strconv.Atoi(text); {
	case err != nil || number < 1:
		return fmt.Errorf("must be %d", version)
	case number > version:
		return fmt.Errorf("%d is newer than this kafsim, which reads version %d: upgrade kafsim", number, version)
	}
	return nil
}

func (d *draft) setName(text string) error {
	if text == "" || len(text) > nameLengthMax {
		return fmt.Errorf("must have 1 to %d characters", nameLengthMax)
	}
	d.name = text
	return nil
}

func (d *draft) source(node tree.Node) config.Source {
	if d.path == "" {
		return config.Source{Origin: config.FromScenario}
	}
	return config.Source{Origin: config.FromScenario, File: d.path, Line: node.Line}
}

// settings reads a map of settings. Their names and values are judged after layering.
func (d *draft) settings(scope config.Scope, entries *[]config.Entry) func(tree.Node) error {
	return each(tree.Map, settingsMax, func(node tree.Node) error {
		return d.setting(scope, node.Key, entries)(node)
	})
}

func (d *draft) setting(scope config.Scope, name string, entries *[]config.Entry) func(tree.Node) error {
	return func(node tree.Node) error {
		words := []string{node.Text}
		for i, item := range node.Children {
			if item.Key != "" || item.Shape != tree.Scalar {
				return node.Refuse("%.80q must be a single value: write the name of a setting with dots, on one line", node.Key)
			}
			words = append(words[:i], item.Text)
		}
		entry, err := readScriptFile(config.Entry{Scope: scope, Name: name, Value: strings.Join(words, ","), Source: d.source(node)}, filepath.Dir(d.path))
		if err != nil {
			return node.Refuse("%v", err)
		}
		*entries = append(*entries, entry)
		return nil
	}
}

func (d *draft) readTopics(node tree.Node) error {
	if node.Shape != tree.Scalar && len(node.Children) == 0 {
		return node.Refuse("topics needs at least one topic")
	}
	return each(tree.List, topicsMax, d.readTopic)(node)
}

func (d *draft) readTopic(node tree.Node) error {
	var topic topicDraft
	err := readFields(node, []field{
		{"name", scalar(func(name string) error {
			topic.name = name
			return d.checkTopicName(name)
		})},
		{"partitions", d.setting(config.ScopeTopic, namePartitions, &topic.entries)},
		{"replicas", d.setting(config.ScopeTopic, nameReplicas, &topic.entries)},
		{"settings", d.settings(config.ScopeTopic, &topic.entries)},
	})
	if err == nil && topic.name == "" {
		err = node.Refuse("a topic needs a name")
	}
	d.topics = append(d.topics, topic)
	return err
}

func readFields(node tree.Node, fields []field) error {
	if err := expect(node, tree.Map); err != nil {
		return err
	}
	keys := namesOf(fields, func(f field) string { return f.key })
	for _, child := range node.Children {
		i := slices.Index(keys, child.Key)
		if i < 0 {
			return child.Refuse("unknown key %.80q%s", child.Key, suggest(child.Key, keys))
		}
		if err := fields[i].read(child); err != nil {
			return err
		}
	}
	return nil
}

// expect lets a node be empty too, as it is when all its lines are comments.
func expect(node tree.Node, shape tree.Shape) error {
	if node.Shape == shape || node.Shape == tree.Empty {
		return nil
	}
	return node.Refuse("%s", about(node, fmt.Errorf("expected %s, but found %s", shape, node.Shape)))
}

func about(node tree.Node, err error) string {
	if node.Key == "" {
		return err.Error()
	}
	return node.Key + ": " + err.Error()
}

func scalar(set func(text string) error) func(tree.Node) error {
	return func(node tree.Node) error {
		if err := expect(node, tree.Scalar); err != nil {
			return err
		}
		if err := set(strings.TrimSpace(node.Text)); err != nil {
			return node.Refuse("%s", about(node, err))
		}
		return nil
	}
}

// each reads the children of a list or a map.
func each(shape tree.Shape, lengthMax int, read func(tree.Node) error) func(tree.Node) error {
	return func(node tree.Node) error {
		if err := expect(node, shape); err != nil {
			return err
		}
		if len(node.Children) > lengthMax {
			return node.Refuse("%s", about(node, fmt.Errorf("too many entries: the limit is %d", lengthMax)))
		}
		for _, item := range node.Children {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

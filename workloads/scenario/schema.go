package scenario

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// JSONSchema describes scenario files, for editors.
func JSONSchema() ([]byte, error) {
	root := closed(map[string]*schema{
		"version":     between(1, version),
		"name":        typed("string"),
		"description": typed("string"),
		"extends":     {Enum: Builtins()},
		"defect":      {Enum: namesOf(Defects(), func(d DefectInfo) string { return d.ID })},
	})
	root.Dialect, root.Title, root.Type = "http://json-schema.org/draft-07/schema#", "kafsim scenario", []string{"object"}
	root.Definitions = contentSchemas()
	alternative := closed(map[string]*schema{})
	// unordered: it fills a map
	for key := range root.Definitions {
		alternative.Properties[key] = definition(key)
	}
	maps.Copy(root.Properties, alternative.Properties)
	root.Definitions["alternative"] = alternative
	root.Definitions["time"] = &schema{Type: []string{"string", "integer"}, Pattern: `^([-+]?([\d.]+(ns|us|µs|ms|s|m|h))+|0)$`, Minimum: new(int64), Maximum: new(int64)}
	root.Definitions["value"] = &schema{Type: []string{"string", "number", "boolean", "array", "null"}}
	return json.MarshalIndent(root, "", " ")
}

// contentSchemas describes the keys of contentFields.
func contentSchemas() map[string]*schema {
	content := map[string]*schema{}
	for _, scope := range scopes {
		content[string(scope)] = &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Others: definition("value")}
	}
	for _, info := range config.List() {
		if info.Support == config.Modelled {
			content[string(info.Scope)].Properties[info.Name] = &schema{Description: info.Description + " Default: " + cmp.Or(info.Default, "unset") + "."}
		}
	}
	for _, k := range append(new(Scenario).knobs(), new(Topic).knobs()...) {
		content[string(k.scope)].Properties[k.name] = k.takes
	}
	cluster, topic := content[string(scopeCluster)], content[string(config.ScopeTopic)]
	cluster.Others, content[string(scopeWorkload)].Others = nothing(), nothing()

	listed := closed(map[string]*schema{
		"name": typed("string"), "partitions": topic.Properties[namePartitions], "replicas": topic.Properties[nameReplicas],
		"settings": definition(string(config.ScopeTopic)),
	})
	listed.Required = []string{"name"}
	maps.Copy(content, map[string]*schema{
		nameController: cluster.Properties[nameController],
		"topics":       listOf(listed),
		"faults":       {Type: []string{"string"}, Pattern: `^(none|default|frantic|harsh)(:.+)?$`},
		"schedule":     listOf(faultSchema()),
		"allow":        listOf(&schema{Enum: anomalyKinds()}),
		"vary": {
			Type: []string{"object", "null"}, Others: listOf(definition("alternative")),
			ByPattern: map[string]*schema{`\.`: listOf(definition("value"))},
		},
	})
	return content
}

func faultSchema() *schema {
	fault := closed(map[string]*schema{})
	for _, key := range new(faultDraft).keys() {
		fault.Properties[key.name] = key.takes
	}
	fault.Properties["kind"].Enum = namesOf(nemesis.Kinds(), func(info nemesis.KindInfo) nemesis.Kind { return info.Kind })
	fault.Properties["on"].Enum = namesOf(nemesis.Triggers(), func(info nemesis.TriggerInfo) nemesis.Trigger { return info.Trigger })
	fault.Required = []string{"kind"}
	return fault
}

// schema is the part of JSON Schema that scenarios need.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Reference   string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int64             `json:"minimum,omitempty"`
	Maximum     *int64             `json:"maximum,omitempty"`
	Not         *schema            `json:"not,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	ByPattern   map[string]*schema `json:"patternProperties,omitempty"`
	Others      *schema            `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

func typed(name string) *schema      { return &schema{Type: []string{name}} }
func definition(name string) *schema { return &schema{Reference: "#/definitions/" + name} }
func listOf(item *schema) *schema    { return &schema{Type: []string{"array", "null"}, Items: item} }
func nothing() *schema               { return &schema{Not: &schema{}} }

func between(least, most int64) *schema {
	return &schema{Type: []string{"integer"}, Minimum: &least, Maximum: &most}
}

// closed is a map with no other keys.
func closed(properties map[string]*schema) *schema {
	return &schema{Type: []string{"object", "null"}, Properties: properties, Others: nothing()}
}

package format

import (
	"slices"
	"strings"
)

var (
	avroNamedTypes = []string{"record", "error", "enum", "fixed"}
	avroOtherTypes = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "array", "map"}
)

// respellAvro rewrites a valid type in place, as Java's Avro spells it: with short names, and without
// what goes without saying. A Java serializer looks up that spelling, whatever text was registered.
func respellAvro(value any, namespace string) any {
	switch value := value.(type) {
	case string:
		return shortName(value, namespace)
	case []any:
		for i, branch := range value {
			value[i] = respellAvro(branch, namespace)
		}
	case map[string]any:
		switch kind, _ := value["type"].(string); {
		case slices.Contains(avroNamedTypes, kind):
			respellNamed(value, namespace)
		case kind == "array":
			value["items"] = respellAvro(value["items"], namespace)
		case kind == "map":
			value["values"] = respellAvro(value["values"], namespace)
		default:
			value["type"] = respellAvro(value["type"], namespace)
		}
	}
	return value
}

func respellNamed(named map[string]any, outer string) {
	namespace, given := named["namespace"].(string)
	name, _ := named["name"].(string)
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, named["name"] = name[:dot], name[dot+1:]
	} else if !given {
		namespace = outer
	}
	if named["namespace"] = namespace; namespace == outer {
		delete(named, "namespace")
	}
	aliases, _ := named["aliases"].([]any)
	for i, alias := range aliases {
		if alias, ok := alias.(string); ok {
			aliases[i] = shortName(alias, namespace)
		}
	}
	dropVacuous(named)
	fields, _ := named["fields"].([]any)
	for _, field := range fields {
		if field, ok := field.(map[string]any); ok {
			field["type"] = respellAvro(field["type"], namespace)
			if dropVacuous(field); field["order"] == "ascending" {
				delete(field, "order")
			}
		}
	}
}

func dropVacuous(attributes map[string]any) {
	if aliases, _ := attributes["aliases"].([]any); len(aliases) == 0 {
		delete(attributes, "aliases")
	}
	if attributes["doc"] == nil {
		delete(attributes, "doc")
	}
}

// shortName leaves out a namespace that is implied, unless the rest would be one of Avro's own words.
func shortName(name, namespace string) string {
	short, within := strings.CutPrefix(name, namespace+".")
	if !within || strings.Contains(short, ".") || slices.Contains(avroNamedTypes, short) || slices.Contains(avroOtherTypes, short) {
		return name
	}
	return short
}

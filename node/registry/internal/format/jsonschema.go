package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// rootURL is where a schema without an $id takes itself to be.
const rootURL = "registry:///root"

type jsonSchema struct {
	schema   *jsonschema.Schema
	text     string
	document any
	checks   budget
}

func parseJSONSchema(text string, imports []Import) (Parsed, error) {
	document, err := readDocument([]byte(text))
	if err != nil {
		return nil, err
	}
	size := 0
	visit(document, func(value any) {
		switch value.(type) {
		case map[string]any, bool:
			size++
		}
	})
	if size > objectsMax {
		return nil, fmt.Errorf("it has more than %d objects", objectsMax)
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(importLoader(imports)) // in place of one that reads files
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(rootURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(rootURL)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok && strings.TrimSuffix(invalid.URL, "#") == rootURL {
		return nil, firstViolation(invalid.Err)
	} else if err != nil {
		return nil, unresolved(document)
	}
	parsed := &jsonSchema{schema: schema, text: text, document: document}
	parsed.checks.meter(schema)
	return parsed, nil
}

// importLoader finds a URL among a schema's references, and nowhere else.
type importLoader []Import

// Load implements jsonschema.URLLoader. The URL is absolute, so a relative name matches its end.
func (l importLoader) Load(url string) (any, error) {
	var best Import
	for _, other := range l {
		matches := url == strings.TrimSuffix(other.Name, "#") || strings.HasSuffix(url, path.Clean("/"+other.Name))
		if matches && len(other.Name) > len(best.Name) {
			best = other
		}
	}
	return readDocument([]byte(best.Text)) // fails if there is none
}

// unresolved lists the suspects, since the compiler meets them in another order each time.
func unresolved(document any) error {
	const shownMax = 8
	var outer, inner []string
	visit(document, func(value any) {
		object, _ := value.(map[string]any)
		for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"} {
			switch target, _ := object[keyword].(string); {
			case strings.HasPrefix(target, "#"):
				inner = append(inner, target)
			case target != "" && !strings.Contains(target, "://json-schema.org/draft"):
				outer = append(outer, target)
			}
		}
	})
	slices.Sort(outer)
	slices.Sort(inner)
	targets := slices.Compact(append(outer, inner...))
	return fmt.Errorf("an $id is ambiguous, or one of %.200q is neither a part of the schema nor among its references; no file or URL is ever read",
		targets[:min(len(targets), shownMax)])
}

// firstViolation picks one of the reasons, which the validator finds in no fixed order.
func firstViolation(err error) error {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	return errors.New(slices.Min(violations(failure, message.NewPrinter(language.English))))
}

func violations(failure *jsonschema.ValidationError, printer *message.Printer) (reasons []string) {
	for _, cause := range failure.Causes {
		reasons = append(reasons, violations(cause, printer)...)
	}
	if len(reasons) > 0 {
		return reasons
	}
	if extra, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	return []string{fmt.Sprintf("at /%s: %s", strings.Join(failure.InstanceLocation, "/"), failure.ErrorKind.LocalizedString(printer))}
}

// unenforced is a pattern that Java knows and Go does not, such as one that looks ahead.
type unenforced string

func (p unenforced) String() string        { return string(p) }
func (unenforced) MatchString(string) bool { return true }

func compilePattern(pattern string) (jsonschema.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if failure, ok := errors.AsType[*syntax.Error](err); ok && mayBeJava(failure) {
		return unenforced(pattern), nil
	}
	return compiled, err
}

func mayBeJava(failure *syntax.Error) bool {
	switch failure.Code {
	case syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidRepeatSize:
		return true
	case syntax.ErrInvalidCharRange: // a class such as \p{Alpha}
		return strings.HasPrefix(strings.ToLower(failure.Expr), `\p`)
	case syntax.ErrInvalidRepeatOp: // a possessive one
		return strings.HasSuffix(failure.Expr, "+")
	default:
		return false
	}
}

func (*jsonSchema) Type() api.Type { return api.JSONSchema }

func (s *jsonSchema) Name() string { return s.schema.Title }

func (s *jsonSchema) Canonical(normalize bool) string {
	if normalize {
		return string(api.Marshal(s.document))
	}
	return string(api.Marshal(json.RawMessage(s.text)))
}

func (s *jsonSchema) Encode(out []byte, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	document, err := readDocument(data)
	if err != nil {
		return nil, err
	}
	if err := s.validate(document, len(data)); err != nil {
		return nil, firstViolation(err)
	}
	return append(out, data...), nil
}

func (s *jsonSchema) Decoder(Parsed) (Decoder, error) { return s.decode, nil }

func (s *jsonSchema) decode(data []byte, target any) error {
	document, err := readDocument(data)
	if err != nil {
		return err
	}
	if err := s.validate(document, len(data)); errors.Is(err, errTooManyChecks) {
		return err
	} else if err != nil {
		fillDefaults(s.schema, document, nestingMax)
		if err := s.validate(document, len(data)); err != nil {
			return firstViolation(err)
		}
		data = api.Marshal(document)
	} else if row, ok := target.(*map[string]any); ok {
		if *row, ok = document.(map[string]any); ok {
			return nil
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// fillDefaults adds the required properties that older data lacks. Their defaults are why they count as compatible.
func fillDefaults(schema *jsonschema.Schema, value any, depthLeft int) {
	if schema == nil || depthLeft == 0 {
		return
	}
	fillDefaults(schema.Ref, value, depthLeft-1)
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			fillDefaults(itemAt(schema, i), element, depthLeft-1)
		}
	case map[string]any:
		// unordered: each property is filled by itself
		for name, property := range schema.Properties {
			if member, present := value[name]; present {
				fillDefaults(property, member, depthLeft-1)
			} else if property.Default != nil && slices.Contains(schema.Required, name) {
				value[name] = *property.Default
			}
		}
	}
}

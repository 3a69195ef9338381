package format

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/jhump/protoreflect/v2/protoprint"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// rootFile is the name of a schema that nothing imports.
const rootFile = "schema"

type protobufSchema struct {
	file    protoreflect.FileDescriptor
	text    string                         // canonical
	message protoreflect.MessageDescriptor // that rows are written as; nil if the file has none
}

// protoFiles are the files that a schema may import, by name.
type protoFiles map[string]linker.File

func parseProtobuf(text string, imports []Import) (Parsed, error) {
	files := protoFiles{}
	for _, other := range imports {
		file, err := files.compile(other.Name, other.Text)
		if err != nil {
			return nil, fmt.Errorf("in the reference %q: %w", other.Name, steady(err))
		}
		files[other.Name] = file
	}
	file, err := files.compile(rootFile, text)
	if err != nil {
		return nil, steady(err)
	}
	s := &protobufSchema{file: file}
	if file.Messages().Len() > 0 {
		s.message = file.Messages().Get(0)
	}
	s.text, err = printProto(file, nil)
	return s, steady(err)
}

// steady undoes the spaces that the protobuf module varies from one build to the next.
func steady(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.ReplaceAll(err.Error(), "\u00a0", " "))
}

// compile takes source text or, as Python's client sends, a FileDescriptorProto in base64.
// It goes through the stages itself, since protocompile's compiler starts goroutines.
func (f protoFiles) compile(name, text string) (linker.File, error) {
	if encoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		if text, err = f.decompile(name, encoded); err != nil {
			return nil, err
		}
	}
	if nestsTooDeep(text) {
		return nil, fmt.Errorf("it nests deeper than %d", nestingMax)
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	imported, err := f.find(parsed.FileDescriptorProto().GetDependency())
	if err != nil {
		return nil, err
	}
	symbols := &linker.Symbols{}
	file, err := linker.Link(parsed, imported, symbols, handler)
	if err != nil {
		return nil, err
	}
	if _, err := options.InterpretOptions(file, handler); err != nil {
		return nil, err
	}
	return file, cmp.Or(file.ValidateOptions(handler, symbols), handler.Error())
}

func (f protoFiles) decompile(name string, encoded []byte) (string, error) {
	var descriptor descriptorpb.FileDescriptorProto
	if err := (proto.UnmarshalOptions{RecursionLimit: nestingMax}).Unmarshal(encoded, &descriptor); err != nil {
		return "", fmt.Errorf("it is base64, but not of a FileDescriptorProto: %w", err)
	}
	descriptor.Name, descriptor.SourceCodeInfo = &name, nil
	imported, err := f.find(descriptor.GetDependency())
	if err != nil {
		return "", err
	}
	for i := 0; i < len(imported); i++ { // with what they import publicly
		for j, imports := 0, imported[i].Imports(); j < imports.Len(); j++ {
			if next := imports.Get(j); next.IsPublic && imported.FindFileByPath(next.Path()) == nil {
				imported = append(imported, imported[i].FindImportByPath(next.Path()))
			}
		}
	}
	file, err := protodesc.NewFile(&descriptor, imported.AsResolver())
	if err != nil {
		return "", err
	}
	return printProto(file, nil)
}

func nestsTooDeep(text string) bool {
	var tokens scanner.Scanner
	tokens.Init(strings.NewReader(text))
	tokens.Error = func(*scanner.Scanner, string) {} // the parser words them
	tokens.Mode &^= scanner.ScanRawStrings
	for depth := 0; depth <= nestingMax; {
		switch tokens.Scan() {
		case '{', '<', '[':
			depth++
		case '}', '>', ']':
			depth = max(depth-1, 0)
		case scanner.EOF:
			return false
		}
	}
	return true
}

// find looks among the references, and then among the files that are built into kafsim.
func (f protoFiles) find(names []string) (files linker.Files, err error) {
	for _, name := range names {
		if f[name] == nil {
			if f[name], err = f.builtIn(name); err != nil {
				return nil, err
			}
		}
		files = append(files, f[name])
	}
	return files, nil
}

func (f protoFiles) builtIn(name string) (linker.File, error) {
	if file := compiledImport(name); file != nil {
		return linker.NewFileRecursive(file)
	}
	if text := confluentImport(name); text != "" {
		return f.compile(name, text)
	}
	return nil, fmt.Errorf("it imports %.200q, which is not among its references; no file or URL is ever read", name)
}

// PrintProto returns the source text of a file.
func PrintProto(file protoreflect.FileDescriptor) (string, error) { return printProto(file, nil) }

func printProto(file protoreflect.FileDescriptor, less func(a, b protoprint.Element) bool) (string, error) {
	printer := protoprint.Printer{OmitComments: protoprint.CommentsAll, Compact: true, CustomSortFunction: less}
	return printer.PrintProtoToString(file)
}

func (*protobufSchema) Type() api.Type { return api.Protobuf }

func (s *protobufSchema) Name() string {
	if s.message == nil {
		return ""
	}
	return string(s.message.FullName())
}

// Canonical keeps the order of the messages even so, since records name them by their places.
func (s *protobufSchema) Canonical(normalize bool) string {
	if !normalize {
		return s.text
	}
	text, err := printProto(s.file, func(a, b protoprint.Element) bool {
		switch {
		case a.Kind() != b.Kind():
			return a.Kind() < b.Kind()
		case slices.Contains([]protoprint.ElementKind{protoprint.KindImport, protoprint.KindOption}, a.Kind()):
			return a.Name() < b.Name()
		}
		return a.Kind() == protoprint.KindField && a.Number() < b.Number()
	})
	if err != nil {
		return s.text
	}
	return text
}

// Serialized is a Protobuf schema as a FileDescriptorProto in base64.
func Serialized(schema Parsed) (string, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(protodesc.ToFileDescriptorProto(schema.(*protobufSchema).file))
	return base64.StdEncoding.EncodeToString(encoded), steady(err)
}

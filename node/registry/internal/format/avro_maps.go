package format

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/twmb/avro"
)

// mapSorter puts the entries of encoded maps in the order of their keys. The
// encoder writes them in Go's order, which would give each run other bytes.
type mapSorter struct {
	root    *avro.SchemaNode
	named   map[string]*avro.SchemaNode
	targets map[*avro.SchemaNode]*avro.SchemaNode // of the nodes that only name a type
	hasMap  bool
}

func newMapSorter(root *avro.SchemaNode) *mapSorter {
	s := &mapSorter{root: root, named: map[string]*avro.SchemaNode{}, targets: map[*avro.SchemaNode]*avro.SchemaNode{}}
	names := map[*avro.SchemaNode]string{}
	s.survey(root, "", names)
	// unordered: each entry is resolved by itself
	for node, namespace := range names {
		if s.targets[node] = s.named[namespace+"."+node.Type]; s.targets[node] == nil {
			s.targets[node] = s.named[node.Type]
		}
	}
	return s
}

// survey notes the named types, and the namespace in which each use of a name stands.
func (s *mapSorter) survey(node *avro.SchemaNode, namespace string, names map[*avro.SchemaNode]string) {
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
	case "enum", "fixed":
		s.named[fullName(node)] = node
	case "record", "error":
		s.named[fullName(node)] = node
		for i := range node.Fields {
			s.survey(&node.Fields[i].Type, node.Namespace, names)
		}
	case "array":
		s.survey(node.Items, namespace, names)
	case "map":
		s.hasMap = true
		s.survey(node.Values, namespace, names)
	case "union":
		for i := range node.Branches {
			s.survey(&node.Branches[i], namespace, names)
		}
	default:
		names[node] = namespace
	}
}

// sort rearranges a value that the encoder has just written, and which is therefore well formed.
func (s *mapSorter) sort(data []byte) {
	if s.hasMap {
		s.pass(s.root, data)
	}
}

// pass sorts the maps within the first value of data, and returns what follows that value.
func (s *mapSorter) pass(node *avro.SchemaNode, data []byte) []byte {
	switch node.Type {
	case "null":
	case "boolean":
		data = data[1:]
	case "float":
		data = data[4:]
	case "double":
		data = data[8:]
	case "fixed":
		data = data[node.Size:]
	case "int", "long", "enum":
		_, data = cutLong(data)
	case "bytes", "string":
		_, data = cutBytes(data)
	case "union":
		branch, rest := cutLong(data)
		data = s.pass(&node.Branches[branch], rest)
	case "record", "error":
		for i := range node.Fields {
			data = s.pass(&node.Fields[i].Type, data)
		}
	case "array", "map":
		data = s.passBlocks(node, data)
	default:
		data = s.pass(s.targets[node], data)
	}
	return data
}

func (s *mapSorter) passBlocks(node *avro.SchemaNode, data []byte) []byte {
	for {
		var count int64
		switch count, data = cutLong(data); {
		case count == 0:
			return data
		case node.Type == "map":
			data = s.sortEntries(node.Values, count, data)
		default:
			for range count {
				data = s.pass(node.Items, data)
			}
		}
	}
}

func (s *mapSorter) sortEntries(values *avro.SchemaNode, count int64, block []byte) (rest []byte) {
	entries, rest := make([][]byte, count), block
	for i := range entries {
		entry := rest
		_, rest = cutBytes(rest)
		rest = s.pass(values, rest)
		entries[i] = entry[:len(entry)-len(rest)]
	}
	slices.SortFunc(entries, func(a, b []byte) int {
		keyA, _ := cutBytes(a)
		keyB, _ := cutBytes(b)
		return bytes.Compare(keyA, keyB)
	})
	copy(block, slices.Concat(entries...))
	return rest
}

func cutLong(data []byte) (value int64, rest []byte) {
	value, size := binary.Varint(data)
	return value, data[size:]
}

func cutBytes(data []byte) (value, rest []byte) {
	size, data := cutLong(data)
	return data[:size], data[size:]
}

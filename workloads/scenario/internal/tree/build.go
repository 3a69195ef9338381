package tree

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	depthMax = 16
	nodesMax = 200_000
)

type builder struct {
	count int // of nodes, with each alias counted at its full size
}

func (b *builder) build(from *yaml.Node, depth int) (Node, error) {
	node := Node{Line: from.Line, Shape: Empty}
	switch b.count++; {
	case b.count > nodesMax:
		return Node{}, node.Refuse("too many values, counting what aliases expand to: the limit is %d", nodesMax)
	case depth > depthMax:
		return Node{}, node.Refuse("nested too deeply, counting aliases: the limit is %d levels", depthMax)
	case from.Kind == yaml.AliasNode:
		return b.build(from.Alias, depth+1)
	case from.Kind == yaml.MappingNode:
		return b.buildMap(node, from.Content, depth)
	case from.Kind == yaml.SequenceNode:
		return b.buildList(node, from.Content, depth)
	case from.Tag != "!!null":
		node.Shape, node.Text = Scalar, from.Value
	}
	return node, nil
}

func (b *builder) buildList(list Node, items []*yaml.Node, depth int) (Node, error) {
	list.Shape = List
	for _, item := range items {
		child, err := b.build(item, depth+1)
		if err != nil {
			return Node{}, err
		}
		list.Children = append(list.Children, child)
	}
	return list, nil
}

// buildMap takes keys and values in turn.
func (b *builder) buildMap(node Node, content []*yaml.Node, depth int) (Node, error) {
	flat, err := b.buildList(node, content, depth)
	if err != nil {
		return Node{}, err
	}
	node.Shape = Map
	lines := map[string]int{}
	var merged []Node
	for i := 0; i < len(flat.Children); i += 2 {
		key, child := flat.Children[i], flat.Children[i+1]
		child.Key, child.Line = key.Text, key.Line
		switch first, repeated := lines[key.Text]; {
		case key.Shape != Scalar || strings.Contains(key.Text, "="):
			// What follows an = may be a password.
			return Node{}, key.Refuse("expected NAME: VALUE")
		case repeated:
			return Node{}, key.Refuse("%.80q is given twice, first on line %d", key.Text, first)
		case key.Text != "<<":
			node.Children = append(node.Children, child)
		case child.Shape == Map:
			merged = child.Children
		default:
			return Node{}, child.Refuse("<< takes the alias of one map")
		}
		lines[key.Text] = key.Line
	}
	for _, child := range merged {
		if _, overridden := lines[child.Key]; !overridden {
			node.Children = append(node.Children, child)
		}
	}
	return node, nil
}

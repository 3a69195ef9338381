package tree

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
)

type builder struct {
	anchors map[string]anchor
	count   int // of nodes, with each alias counted at its full size
}

type anchor struct {
	node  Node
	count int
}

func (b *builder) build(from ast.Node, depth int) (Node, error) {
	node := Node{Line: lineOf(from), Shape: Scalar}
	if b.count++; b.count > nodesMax {
		return Node{}, node.Refuse("too many values, counting what aliases expand to: the limit is %d", nodesMax)
	}
	if depth > depthMax {
		return Node{}, tooDeep(node.Line)
	}
	switch from := from.(type) {
	case *ast.MappingNode:
		return b.buildMap(node, from.Values, depth)
	case *ast.SequenceNode:
		return b.buildList(node, from.Values, depth)
	case *ast.AnchorNode:
		before := b.count
		value, err := b.build(from.Value, depth+1)
		b.anchors[from.Name.GetToken().Value] = anchor{value, b.count - before}
		return value, err
	case *ast.AliasNode:
		target, ok := b.anchors[from.Value.GetToken().Value]
		if !ok {
			return Node{}, node.Refuse("an alias without an anchor: quote a value that starts with *")
		}
		b.count += target.count
		return target.node, nil
	case *ast.TagNode:
		return b.build(from.Value, depth+1)
	case *ast.NullNode:
		node.Shape = Empty
	case *ast.LiteralNode:
		node.Text = from.Value.Value
	case ast.ScalarNode:
		node.Text = from.GetToken().Value
	default:
		return Node{}, node.Refuse("a scenario cannot hold a YAML %s", from.Type())
	}
	return node, nil
}

func (b *builder) buildList(list Node, items []ast.Node, depth int) (Node, error) {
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

func (b *builder) buildMap(node Node, pairs []*ast.MappingValueNode, depth int) (Node, error) {
	node.Shape = Map
	lines := map[string]int{}
	var merged []Node
	for _, pair := range pairs {
		key, err := b.build(pair.Key, depth+1)
		if err != nil {
			return Node{}, err
		}
		child, err := b.build(pair.Value, depth+1)
		if err != nil {
			return Node{}, err
		}
		child.Key, child.Line = key.Text, key.Line
		if first, repeated := lines[key.Text]; repeated {
			return Node{}, &Error{key.Line, fmt.Sprintf("%.80q is given twice, first on line %d", key.Text, first)}
		}
		lines[key.Text] = key.Line
		switch {
		case !pair.Key.IsMergeKey():
			node.Children = append(node.Children, child)
		case child.Shape == Map:
			merged = child.Children
		default:
			return Node{}, child.Refuse("<< takes the alias of one map")
		}
	}
	for _, child := range merged {
		if _, overridden := lines[child.Key]; !overridden {
			node.Children = append(node.Children, child)
		}
	}
	return node, nil
}

package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const (
	ruleClock       = "wall clock: use the simulated one"
	ruleConcurrency = "concurrency: a run has one thread, and no goroutine, channel or lock"
	ruleRandom      = "global randomness: draw from a stream derived from the seed"
	ruleFloat       = "float: its results differ by CPU, so use integers"
	ruleGlobal      = "package-level state: it is written, or can be through this pointer"
	ruleMapOrder    = "map order: sort the keys, or write `// unordered: <why>` on the line above"
)

var (
	clockPattern       = regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local)|context\.With(Timeout|Deadline).*)$`)
	concurrencyPattern = regexp.MustCompile(`^sync(/atomic)?\.`)
	randomPattern      = regexp.MustCompile(`^((crypto|math)/rand(/v2)?\..*|hash/maphash\.MakeSeed)$`)
	mapOrderPattern    = regexp.MustCompile(`^maps\.(Keys|Values|All)$`)
	sortingPattern     = regexp.MustCompile(`^slices\.Sorted(Func)?$`)
	// mutatingPattern matches the functions that change their first argument.
	mutatingPattern  = regexp.MustCompile(`^(clear|copy|delete|maps\.(Copy|DeleteFunc|Insert)|slices\.(Sort|SortFunc|SortStableFunc|Reverse|Delete|DeleteFunc)|sort\.(Ints|Strings|Slice|SliceStable))$`)
	unorderedPattern = regexp.MustCompile(`^// unordered: \S`)
)

type violation struct {
	position token.Position
	rule     string
}

// inspector finds the violations of one file.
type inspector struct {
	*types.Info
	fileSet    *token.FileSet
	excused    map[int]bool      // lines below an "unordered" comment
	sorted     map[ast.Node]bool // expressions whose order is sorted away at once
	violations []violation
}

func inspect(p *packages.Package) []violation {
	var violations []violation
	for _, file := range p.Syntax {
		in := inspector{Info: p.TypesInfo, fileSet: p.Fset, excused: map[int]bool{}, sorted: map[ast.Node]bool{}}
		for _, group := range file.Comments {
			if slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return unorderedPattern.MatchString(c.Text) }) {
				in.excused[p.Fset.Position(group.End()).Line+1] = true
			}
		}
		for node := range ast.Preorder(file) {
			in.visit(node)
		}
		violations = append(violations, in.violations...)
	}
	return violations
}

// reject records a rule once for a line.
func (in *inspector) reject(node ast.Node, rule string) {
	position := in.fileSet.Position(node.Pos())
	position.Column, position.Offset = 0, 0
	v := violation{position, rule}
	if (rule != ruleMapOrder || !in.excused[position.Line]) && !slices.Contains(in.violations, v) {
		in.violations = append(in.violations, v)
	}
}

func (in *inspector) visit(node ast.Node) {
	switch node := node.(type) {
	case *ast.GoStmt, *ast.SelectStmt:
		in.reject(node, ruleConcurrency)
	case *ast.RangeStmt:
		if isMap(in.TypeOf(node.X)) {
			in.reject(node, ruleMapOrder)
		}
		in.written(node.Key, node.Value)
	case *ast.AssignStmt:
		in.written(node.Lhs...)
	case *ast.IncDecStmt:
		in.written(node.X)
	case *ast.UnaryExpr:
		if node.Op == token.AND {
			in.written(node.X)
		}
	case *ast.CallExpr:
		in.visitCall(node)
	case *ast.SelectorExpr:
		in.visitMethod(node)
	case *ast.Ident:
		in.visitName(node)
	}
	if expression, ok := node.(ast.Expr); ok {
		in.visitType(expression)
	}
}

func isMap(t types.Type) bool {
	// A type parameter counts if its constraint is a map, as in ~map[K]V.
	if parameter, ok := t.(*types.TypeParam); ok {
		return strings.Contains(parameter.Underlying().String(), "map[")
	}
	_, ok := t.Underlying().(*types.Map)
	return ok
}

func (in *inspector) visitType(expression ast.Expr) {
	typed, ok := in.Types[expression]
	if !ok || typed.Value != nil {
		return // the compiler computes constants exactly
	}
	switch t := typed.Type.Underlying().(type) {
	case *types.Chan:
		in.reject(expression, ruleConcurrency)
	case *types.Basic:
		if t.Info()&(types.IsFloat|types.IsComplex) != 0 {
			in.reject(expression, ruleFloat)
		}
	}
}

func (in *inspector) visitName(name *ast.Ident) {
	object := in.Uses[name]
	_, isType := object.(*types.TypeName)
	switch qualified := qualifiedName(object); {
	case clockPattern.MatchString(qualified):
		in.reject(name, ruleClock)
	case concurrencyPattern.MatchString(qualified):
		in.reject(name, ruleConcurrency)
	case randomPattern.MatchString(qualified) && !isType && !strings.HasPrefix(name.Name, "New"):
		in.reject(name, ruleRandom)
	case mapOrderPattern.MatchString(qualified) && !in.sorted[name]:
		in.reject(name, ruleMapOrder)
	}
}

func (in *inspector) visitCall(call *ast.CallExpr) {
	switch callee := qualifiedName(typeutil.Callee(in.Info, call)); {
	case mutatingPattern.MatchString(callee):
		in.written(call.Args[0])
	case sortingPattern.MatchString(callee):
		if inner, ok := call.Args[0].(*ast.CallExpr); ok {
			for node := range ast.Preorder(inner.Fun) {
				in.sorted[node] = true
			}
		}
	}
}

// visitMethod finds a method that takes the address of its receiver.
func (in *inspector) visitMethod(selector *ast.SelectorExpr) {
	selection := in.Selections[selector]
	if selection == nil || selection.Kind() != types.MethodVal {
		return
	}
	_, wantsPointer := selection.Obj().(*types.Func).Signature().Recv().Type().(*types.Pointer)
	_, isPointer := selection.Recv().(*types.Pointer)
	// Behind a library's pointer, such as a compiled pattern, there is no telling.
	if _, ours := folderOf(packagePath(selection.Obj())); wantsPointer && (ours || !isPointer) {
		in.written(selector.X)
	}
}

func (in *inspector) written(targets ...ast.Expr) {
	for _, target := range targets {
		if variable, ok := in.Uses[in.rootOf(target)].(*types.Var); ok && qualifiedName(variable) != "" {
			in.reject(target, ruleGlobal)
		}
	}
}

// rootOf returns the variable that an expression is a part of, or nil.
func (in *inspector) rootOf(expression ast.Expr) *ast.Ident {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		if in.Selections[e] == nil {
			return e.Sel // of another package
		}
		return in.rootOf(e.X)
	case *ast.IndexExpr:
		return in.rootOf(e.X)
	case *ast.SliceExpr:
		return in.rootOf(e.X)
	case *ast.StarExpr:
		return in.rootOf(e.X)
	}
	return nil
}

// qualifiedName is "path.Name" at package level, the name of a built-in, and otherwise empty.
func qualifiedName(object types.Object) string {
	switch {
	case object == nil:
		return ""
	case object.Parent() == types.Universe:
		return object.Name()
	case object.Pkg() != nil && object.Parent() == object.Pkg().Scope():
		return packagePath(object) + "." + object.Name()
	}
	return ""
}

func packagePath(object types.Object) string {
	if object.Pkg() == nil {
		return ""
	}
	return object.Pkg().Path()
}

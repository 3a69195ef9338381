package rules

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/kafsim/kafsim/internal/golden"
)

// Lines may be added to the listing, but one that was released must stay.
func TestTheExportedAPIIsAsListed(t *testing.T) {
	var lines []string
	for _, p := range load(t, withTypes, "./...") {
		folder, _ := folderOf(p.PkgPath)
		if p.Name == "main" || slices.Contains(strings.Split(folder, "/"), "internal") {
			continue
		}
		listing := listing{own: p.Types}
		for _, name := range p.Types.Scope().Names() {
			listing.add(p.Types.Scope().Lookup(name))
		}
		for _, line := range listing.lines {
			lines = append(lines, folder+": "+line+"\n")
		}
	}
	slices.Sort(lines)
	golden.Check(t, "testdata/api.txt", strings.Join(lines, ""))
}

// listing has a line for each thing of a package that a program can name.
type listing struct {
	own   *types.Package
	lines []string
}

func (l *listing) note(words ...string) {
	l.lines = append(l.lines, strings.TrimSpace(strings.Join(words, " ")))
}

func (l *listing) qualify(p *types.Package) string {
	if p == l.own {
		return ""
	}
	return p.Name()
}

func (l *listing) add(object types.Object) {
	if !object.Exported() {
		return
	}
	switch object := object.(type) {
	case *types.Const:
		l.note(types.ObjectString(object, l.qualify), "=", object.Val().ExactString())
	case *types.TypeName:
		l.addType(object)
	default:
		l.note(types.ObjectString(object, l.qualify))
	}
}

// addType follows an alias, since a program can use the fields and methods of an internal type through it.
func (l *listing) addType(object *types.TypeName) {
	name, whole := object.Name(), types.Unalias(object.Type())
	fields, isStruct := whole.Underlying().(*types.Struct)
	if !isStruct {
		l.note("type", name, types.TypeString(whole.Underlying(), l.qualify))
	} else {
		l.note("type", name, "struct")
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				l.note("field", name+"."+field.Name(), types.TypeString(field.Type(), l.qualify), fields.Tag(i))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(whole)).Methods() {
		if method.Obj().Exported() {
			l.note("method", name+"."+method.Obj().Name()+strings.TrimPrefix(types.TypeString(method.Type(), l.qualify), "func"))
		}
	}
}

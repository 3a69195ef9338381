package metadata

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Wildcard is the literal name, or the host, that stands for all.
const Wildcard = "*"

// ACL allows or denies a principal an operation on the resources that match a pattern.
type ACL struct {
	Type       kmsg.ACLResourceType
	Name       string
	Pattern    kmsg.ACLResourcePatternType // literal or prefixed
	Principal  string
	Host       string
	Operation  kmsg.ACLOperation
	Permission kmsg.ACLPermissionType
}

// Covers reports whether the ACL's pattern matches a resource of its type.
func (a *ACL) Covers(name string) bool {
	if a.Pattern == kmsg.ACLResourcePatternTypePrefixed {
		return strings.HasPrefix(name, a.Name)
	}
	return a.Name == name || a.Name == Wildcard
}

func compareResources(a, b ACL) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name))
}

func compareACLs(a, b ACL) int {
	return cmp.Or(compareResources(a, b), cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Principal, b.Principal),
		cmp.Compare(a.Host, b.Host), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Permission, b.Permission))
}

// ACLs lists all ACLs, those of one pattern together. The slice is valid until the next change.
func (m *Image) ACLs() []ACL { return m.acls }

// HasACL reports whether the image has exactly that ACL.
func (m *Image) HasACL(acl ACL) bool {
	_, found := slices.BinarySearchFunc(m.acls, acl, compareACLs)
	return found
}

// ACLsCovering yields the ACLs that match a resource, some perhaps twice.
func (m *Image) ACLsCovering(kind kmsg.ACLResourceType, name string) iter.Seq[*ACL] {
	return func(yield func(*ACL) bool) {
		for _, stem := range [...]string{name, Wildcard} {
			// Prefixes sort before what they begin. So go backwards, and leap over whatever is no prefix.
			for i := m.lastACLUpTo(kind, stem); i >= 0 && m.acls[i].Type == kind; i-- {
				acl := &m.acls[i]
				if !strings.HasPrefix(stem, acl.Name) {
					stem = commonPrefix(stem, acl.Name)
					i = m.lastACLUpTo(kind, stem) + 1
				} else if acl.Covers(name) && !yield(acl) {
					return
				}
			}
		}
	}
}

func (m *Image) lastACLUpTo(kind kmsg.ACLResourceType, name string) int {
	after, _ := slices.BinarySearchFunc(m.acls, ACL{Type: kind, Name: name + "\x00"}, compareResources)
	return after - 1
}

func commonPrefix(a, b string) string {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return a[:length]
}

// ACLFilter selects ACLs, to describe or delete them. What is nil or Any selects all.
type ACLFilter kmsg.DeleteACLsRequestFilter

// Matches reports whether the filter selects an ACL.
func (f *ACLFilter) Matches(acl *ACL) bool {
	equal := func(wanted *string, value string) bool { return wanted == nil || *wanted == value }
	var pattern bool
	switch f.ResourcePatternType {
	case kmsg.ACLResourcePatternTypeMatch:
		pattern = f.ResourceName == nil || acl.Covers(*f.ResourceName)
	case kmsg.ACLResourcePatternTypeAny, acl.Pattern:
		pattern = equal(f.ResourceName, acl.Name)
	}
	return pattern && equal(f.Principal, acl.Principal) && equal(f.Host, acl.Host) &&
		(f.ResourceType == kmsg.ACLResourceTypeAny || f.ResourceType == acl.Type) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == acl.Operation) &&
		(f.PermissionType == kmsg.ACLPermissionTypeAny || f.PermissionType == acl.Permission)
}

// SetACL adds an ACL, or removes it.
type SetACL struct {
	ACL
	Removed bool
}

func (r *SetACL) apply(m *Image, _ *Delta) error {
	switch i, found := slices.BinarySearchFunc(m.acls, r.ACL, compareACLs); {
	case found && r.Removed:
		m.acls = slices.Delete(m.acls, i, i+1)
	case !found && !r.Removed:
		m.acls = slices.Insert(m.acls, i, r.ACL)
	}
	return nil
}

func (r *SetACL) appendTo(data []byte) []byte {
	data = append(data, kindSetACL, byte(r.Type), byte(r.Pattern), byte(r.Operation), byte(r.Permission))
	for _, text := range [...]string{r.Name, r.Principal, r.Host} {
		data = kbin.AppendCompactString(data, text)
	}
	return kbin.AppendBool(data, r.Removed)
}

func (r *SetACL) readFrom(reader *kbin.Reader) {
	r.Type, r.Pattern = kmsg.ACLResourceType(reader.Int8()), kmsg.ACLResourcePatternType(reader.Int8())
	r.Operation, r.Permission = kmsg.ACLOperation(reader.Int8()), kmsg.ACLPermissionType(reader.Int8())
	r.Name, r.Principal, r.Host, r.Removed = reader.CompactString(), reader.CompactString(), reader.CompactString(), reader.Bool()
}

package auth

import (
	"net/netip"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/metadata"
)

// ClusterName is the name of the cluster in an ACL.
const ClusterName = "kafka-cluster"

// The operations, under the short names that rules use.
const (
	read            = kmsg.ACLOperationRead
	write           = kmsg.ACLOperationWrite
	create          = kmsg.ACLOperationCreate
	remove          = kmsg.ACLOperationDelete
	alter           = kmsg.ACLOperationAlter
	describe        = kmsg.ACLOperationDescribe
	clusterAction   = kmsg.ACLOperationClusterAction
	describeConfigs = kmsg.ACLOperationDescribeConfigs
	alterConfigs    = kmsg.ACLOperationAlterConfigs
	idempotentWrite = kmsg.ACLOperationIdempotentWrite

	// TwoPhaseCommit is the last operation that Kafka knows.
	TwoPhaseCommit kmsg.ACLOperation = 15
)

// Resource is what an operation acts on.
type Resource struct {
	kind kmsg.ACLResourceType
	name string
}

// Topic is the resource of a topic, which need not exist.
func Topic(name string) Resource { return Resource{kmsg.ACLResourceTypeTopic, name} }

func group(name string) Resource     { return Resource{kmsg.ACLResourceTypeGroup, name} }
func transaction(id string) Resource { return Resource{kmsg.ACLResourceTypeTransactionalId, id} }
func cluster() Resource              { return Resource{kmsg.ACLResourceTypeCluster, ClusterName} }

// May reports whether the client may do that. Any denial outweighs every permission.
func (s *Session) May(operation kmsg.ACLOperation, resource Resource) bool {
	if s.unrestricted {
		return true
	}
	covered, allowed := false, false
	for acl := range s.Image.ACLsCovering(resource.kind, resource.name) {
		switch covered = true; {
		case !s.isSubjectOf(acl):
		case acl.Permission == kmsg.ACLPermissionTypeAllow:
			allowed = allowed || names(acl, operation) || implies(acl.Operation, operation)
		case names(acl, operation):
			return false
		}
	}
	return allowed || !covered && s.Settings.AllowEveryone
}

func names(acl *metadata.ACL, operation kmsg.ACLOperation) bool {
	return acl.Operation == operation || acl.Operation == kmsg.ACLOperationAll
}

func implies(allowed, operation kmsg.ACLOperation) bool {
	return operation == describe && (allowed == read || allowed == write || allowed == remove || allowed == alter) ||
		operation == describeConfigs && allowed == alterConfigs
}

func (s *Session) isSubjectOf(acl *metadata.ACL) bool {
	if acl.Principal != s.principal && acl.Principal != userPrefix+metadata.Wildcard {
		return false
	}
	if acl.Host == metadata.Wildcard {
		return true
	}
	if host, err := netip.ParseAddr(acl.Host); err == nil {
		return host == s.host
	}
	network, err := netip.ParsePrefix(acl.Host)
	return err == nil && network.Contains(s.host)
}

// mayWriteSomeTopic reports whether there could be a topic that the client may write to.
func (s *Session) mayWriteSomeTopic() bool {
	const unusedName = "\x00" // the ACLs that cover it cover every topic
	return s.May(write, Topic(unusedName)) || slices.ContainsFunc(s.Image.ACLs(), func(acl metadata.ACL) bool {
		if acl.Pattern == kmsg.ACLResourcePatternTypePrefixed {
			acl.Name += unusedName
		}
		return acl.Type == kmsg.ACLResourceTypeTopic && s.isSubjectOf(&acl) && s.May(write, Topic(acl.Name))
	})
}

// TopicFilter tells the topics that the client may describe. It is nil if those are all.
func (s *Session) TopicFilter() func(topic string) bool {
	if s.unrestricted {
		return nil
	}
	return func(topic string) bool { return s.May(describe, Topic(topic)) }
}

// check returns Kafka's error code for what the client may not do, and otherwise 0.
func (s *Session) check(operation kmsg.ACLOperation, resource Resource) int16 {
	if s.May(operation, resource) {
		return 0
	}
	switch resource.kind {
	case kmsg.ACLResourceTypeTopic:
		return kerr.TopicAuthorizationFailed.Code
	case kmsg.ACLResourceTypeGroup:
		return kerr.GroupAuthorizationFailed.Code
	case kmsg.ACLResourceTypeTransactionalId:
		return kerr.TransactionalIDAuthorizationFailed.Code
	default:
		return kerr.ClusterAuthorizationFailed.Code
	}
}

// checkTopic is check for a topic that is given by its id, or else by its name. An
// unknown id is refused here, for it may be known by the time that a handler looks.
func (s *Session) checkTopic(operation kmsg.ACLOperation, name string, id metadata.TopicID) int16 {
	if s.unrestricted || id == (metadata.TopicID{}) {
		return s.check(operation, Topic(name))
	}
	if topic := s.Image.TopicByID(id); topic != nil {
		return s.check(operation, Topic(topic.Name))
	}
	return kerr.UnknownTopicID.Code
}

// operationsOn returns the bits of an authorized-operations field.
func (s *Session) operationsOn(resource Resource) (bits int32) {
	operations := []kmsg.ACLOperation{describe, describeConfigs, alterConfigs}
	switch resource.kind {
	case kmsg.ACLResourceTypeTopic:
		operations = append(operations, read, write, create, remove, alter)
	case kmsg.ACLResourceTypeGroup:
		operations = append(operations, read, remove)
	default:
		if !s.May(describe, resource) {
			return 0
		}
		operations = append(operations, create, alter, clusterAction, idempotentWrite)
	}
	for _, operation := range operations {
		if s.May(operation, resource) {
			bits |= 1 << operation
		}
	}
	return bits
}

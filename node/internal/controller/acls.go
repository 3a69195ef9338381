package controller

import (
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/auth"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// aclsDeletedMax is Kafka's bound on the records of one request.
const aclsDeletedMax = 10_000

func (d *decider) createACLs(request *kmsg.CreateACLsRequest) *kmsg.CreateACLsResponse {
	response := &kmsg.CreateACLsResponse{}
	for _, wanted := range request.Creations {
		acl := metadata.ACL{
			Type: wanted.ResourceType, Name: wanted.ResourceName, Pattern: wanted.ResourcePatternType,
			Principal: wanted.Principal, Host: wanted.Host, Operation: wanted.Operation, Permission: wanted.PermissionType,
		}
		cause := checkACL(&acl)
		if !cause.failed() && !d.image.HasACL(acl) {
			d.write(&metadata.SetACL{ACL: acl})
		}
		response.Results = append(response.Results, kmsg.CreateACLsResponseResult{ErrorCode: cause.code, ErrorMessage: cause.message})
	}
	return response
}

func checkACL(acl *metadata.ACL) failure {
	network, networkErr := netip.ParsePrefix(acl.Host)
	var mistake string
	switch {
	case acl.Type == kmsg.ACLResourceTypeAny || acl.Operation == kmsg.ACLOperationAny || acl.Permission == kmsg.ACLPermissionTypeAny ||
		acl.Pattern == kmsg.ACLResourcePatternTypeAny || acl.Pattern == kmsg.ACLResourcePatternTypeMatch:
		return fail(kerr.UnknownServerError, "ANY and MATCH belong in filters, not in ACLs.")
	case acl.Type <= kmsg.ACLResourceTypeAny || acl.Type > kmsg.ACLResourceTypeUser:
		mistake = "An ACL needs one type of resource."
	case acl.Pattern != kmsg.ACLResourcePatternTypeLiteral && acl.Pattern != kmsg.ACLResourcePatternTypePrefixed:
		mistake = "An ACL's pattern is literal or prefixed."
	case acl.Operation <= kmsg.ACLOperationAny || acl.Operation > auth.TwoPhaseCommit:
		mistake = "An ACL needs one operation, or ALL."
	case acl.Permission != kmsg.ACLPermissionTypeAllow && acl.Permission != kmsg.ACLPermissionTypeDeny:
		mistake = "An ACL allows or denies."
	case acl.Type == kmsg.ACLResourceTypeCluster && acl.Name != auth.ClusterName:
		mistake = "The cluster's name in an ACL is " + auth.ClusterName + "."
	case acl.Name == "":
		mistake = "An ACL needs the name of a resource."
	case !strings.Contains(acl.Principal, ":"):
		mistake = "A principal is a type and a name, such as User:alice."
	case acl.Host == "" || strings.Contains(acl.Host, "/") && (networkErr != nil || network.Addr().Is4In6()):
		mistake = "An ACL's host is *, an IP address or a CIDR range."
	default:
		return failure{}
	}
	return fail(kerr.InvalidRequest, mistake)
}

// deleteACLs gives each filter all that it matches, whether or not another does too.
func (d *decider) deleteACLs(request *kmsg.DeleteACLsRequest) *kmsg.DeleteACLsResponse {
	response := &kmsg.DeleteACLsResponse{Results: make([]kmsg.DeleteACLsResponseResult, len(request.Filters))}
	var doomed []metadata.ACL
	for i := range request.Filters {
		filter, result, before := (*metadata.ACLFilter)(&request.Filters[i]), &response.Results[i], len(doomed)
		for _, acl := range d.image.ACLs() {
			if filter.Matches(&acl) {
				doomed = append(doomed, acl)
			}
		}
		if len(doomed) > aclsDeletedMax {
			doomed, result.ErrorCode, result.ErrorMessage = doomed[:before], kerr.InvalidRequest.Code, new("One request deletes at most 10000 ACLs.")
		}
		for _, acl := range doomed[before:] {
			result.MatchingACLs = append(result.MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
				ResourceType: acl.Type, ResourceName: acl.Name, ResourcePatternType: acl.Pattern,
				Principal: acl.Principal, Host: acl.Host, Operation: acl.Operation, PermissionType: acl.Permission,
			})
		}
	}
	for _, acl := range doomed {
		if d.image.HasACL(acl) {
			d.write(&metadata.SetACL{ACL: acl, Removed: true})
		}
	}
	return response
}

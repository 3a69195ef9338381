package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/auth"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/group"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const noAuthorizer = "There are no ACLs unless authorizer.class.name is set."

// Secure puts a guard on each connection from the gateway, and adds the requests
// that only real clients send. It must follow Start at once.
func (b *Broker) Secure(settings *security.Settings, gateway string) {
	policy := auth.Policy{Settings: settings, Image: b.image, AutoCreateTopics: b.options.Config.AutoCreateTopics}
	b.server.Gate = &wire.Gate{Gateway: gateway, NewGuard: policy.NewSession}

	// While a client logs in, its guard answers these two.
	wire.Handle(b.server, 0, 1, func(call *wire.Call, _ *kmsg.SASLHandshakeRequest) {
		call.Reply(&kmsg.SASLHandshakeResponse{ErrorCode: kerr.IllegalSaslState.Code})
	})
	wire.Handle(b.server, 0, 2, func(call *wire.Call, _ *kmsg.SASLAuthenticateRequest) {
		call.Reply(&kmsg.SASLAuthenticateResponse{ErrorCode: kerr.IllegalSaslState.Code, ErrorMessage: new("This connection needs no login, or has had one.")})
	})
	wire.Handle(b.server, 0, 0, b.describeCredentials)
	forward[*kmsg.AlterUserSCRAMCredentialsRequest](b, 0, 0)

	if settings.Authorizer {
		wire.Handle(b.server, 1, 3, b.describeACLs)
		forward[*kmsg.CreateACLsRequest](b, 1, 3)
		forward[*kmsg.DeleteACLsRequest](b, 1, 3)
		return
	}
	wire.Handle(b.server, 1, 3, func(call *wire.Call, _ *kmsg.DescribeACLsRequest) {
		call.Reply(&kmsg.DescribeACLsResponse{ErrorCode: kerr.SecurityDisabled.Code, ErrorMessage: new(noAuthorizer)})
	})
	wire.Handle(b.server, 1, 3, refuseACLChange[*kmsg.CreateACLsRequest])
	wire.Handle(b.server, 1, 3, refuseACLChange[*kmsg.DeleteACLsRequest])
}

func refuseACLChange[Request kmsg.Request](call *wire.Call, request Request) {
	call.Reply(control.Refusal(request, kerr.SecurityDisabled, new(noAuthorizer)))
}

func (b *Broker) describeACLs(call *wire.Call, request *kmsg.DescribeACLsRequest) {
	response := &kmsg.DescribeACLsResponse{}
	filter := metadata.ACLFilter{
		ResourceType: request.ResourceType, ResourceName: request.ResourceName, ResourcePatternType: request.ResourcePatternType,
		Principal: request.Principal, Host: request.Host, Operation: request.Operation, PermissionType: request.PermissionType,
	}
	var last *kmsg.DescribeACLsResponseResource
	for _, acl := range b.image.ACLs() {
		if !filter.Matches(&acl) {
			continue
		}
		if last == nil || last.ResourceType != acl.Type || last.ResourceName != acl.Name || last.ResourcePatternType != acl.Pattern {
			response.Resources = append(response.Resources,
				kmsg.DescribeACLsResponseResource{ResourceType: acl.Type, ResourceName: acl.Name, ResourcePatternType: acl.Pattern})
			last = &response.Resources[len(response.Resources)-1]
		}
		last.ACLs = append(last.ACLs,
			kmsg.DescribeACLsResponseResourceACL{Principal: acl.Principal, Host: acl.Host, Operation: acl.Operation, PermissionType: acl.Permission})
	}
	call.Reply(response)
}

func (b *Broker) describeCredentials(call *wire.Call, request *kmsg.DescribeUserSCRAMCredentialsRequest) {
	var users []string
	mentions := map[string]int{}
	for _, user := range request.Users {
		users = append(users, user.Name)
		mentions[user.Name]++
	}
	if len(users) == 0 {
		for _, credential := range b.image.Credentials() {
			users = append(users, credential.User)
		}
	}
	slices.Sort(users)
	response := &kmsg.DescribeUserSCRAMCredentialsResponse{}
	for _, user := range slices.Compact(users) {
		result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: user}
		for _, mechanism := range [...]int8{auth.SHA256, auth.SHA512} {
			if credential, found := b.image.Credential(user, mechanism); found {
				result.CredentialInfos = append(result.CredentialInfos,
					kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{Mechanism: mechanism, Iterations: credential.Iterations})
			}
		}
		switch {
		case mentions[user] > 1:
			result.ErrorCode, result.ErrorMessage, result.CredentialInfos = kerr.DuplicateResource.Code, new("The request names this user twice."), nil
		case result.CredentialInfos == nil:
			result.ErrorCode, result.ErrorMessage = kerr.ResourceNotFound.Code, new("The user has no credential.")
		}
		response.Results = append(response.Results, result)
	}
	call.Reply(response)
}

// authorize marks the partitions that a fetcher may not read. Its guard cannot,
// since a request in a session names only what has changed.
func (s *fetchSession) authorize(client *auth.Session) {
	if client.Unrestricted() {
		return
	}
	for _, p := range s.partitions {
		name := p.key.topic
		if topic := p.topic(); topic != nil {
			name = topic.Name
		} else if s.byID {
			p.denied = false // for it will be found unknown
			p.unwatch()
			continue
		}
		if p.denied = !s.reader.IsFollower() && !client.May(kmsg.ACLOperationRead, auth.Topic(name)); p.denied {
			p.unwatch()
		}
	}
}

// callerOf tells the group coordinator who asks.
func callerOf(call *wire.Call) group.Caller {
	caller := group.Caller{ClientID: call.ClientID, CorrelationID: call.CorrelationID, Reply: call.Reply}
	if client, guarded := call.Guard().(*auth.Session); guarded {
		caller.Host, caller.MaySee = "/"+call.Origin.Host, client.TopicFilter()
	}
	return caller
}

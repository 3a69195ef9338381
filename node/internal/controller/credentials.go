package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/auth"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// serveSecurity adds the requests that only real clients send.
func (c *Controller) serveSecurity() {
	serve(c, 1, 3, (*decider).createACLs)
	serve(c, 1, 3, (*decider).deleteACLs)
	serve(c, 0, 0, (*decider).alterCredentials)
}

// addFirstUsers begins an empty log, as formatting Kafka's storage does.
func (c *Controller) addFirstUsers() {
	if c.decider.image.NextOffset == 0 {
		for _, credential := range c.options.FirstUsers {
			c.decider.write(&metadata.SetCredential{Credential: credential})
		}
	}
}

// alterCredentials makes at most one change for each user.
func (d *decider) alterCredentials(request *kmsg.AlterUserSCRAMCredentialsRequest) *kmsg.AlterUserSCRAMCredentialsResponse {
	changes, failures := map[string]*metadata.SetCredential{}, map[string]failure{}
	consider := func(change *metadata.SetCredential) {
		switch user := change.User; {
		case failures[user].failed():
		case changes[user] != nil:
			failures[user] = fail(kerr.DuplicateResource, "One request changes a user only once.")
		default:
			changes[user], failures[user] = change, d.checkCredential(change)
		}
	}
	for _, deletion := range request.Deletions {
		consider(&metadata.SetCredential{Credential: metadata.Credential{User: deletion.Name, Mechanism: deletion.Mechanism}, Removed: true})
	}
	for i := range request.Upsertions {
		consider(&metadata.SetCredential{Credential: auth.CredentialOf(&request.Upsertions[i])})
	}
	results := control.CredentialResults(request, 0, nil)
	for i := range results {
		cause := failures[results[i].User]
		if results[i].ErrorCode, results[i].ErrorMessage = cause.code, cause.message; !cause.failed() {
			d.write(changes[results[i].User])
		}
	}
	return &kmsg.AlterUserSCRAMCredentialsResponse{Results: results}
}

func (d *decider) checkCredential(change *metadata.SetCredential) failure {
	switch _, exists := d.image.Credential(change.User, change.Mechanism); {
	case change.User == "":
		return fail(kerr.UnacceptableCredential, "A user needs a name.")
	case change.Mechanism != auth.SHA256 && change.Mechanism != auth.SHA512:
		return fail(kerr.UnsupportedSaslMechanism, "The mechanism is SCRAM-SHA-256 or SCRAM-SHA-512.")
	case change.Removed && !exists:
		return fail(kerr.ResourceNotFound, "The user has no such credential.")
	case change.Removed:
	case change.Iterations < auth.IterationsMin || change.Iterations > auth.IterationsMax:
		return fail(kerr.UnacceptableCredential, "The iterations are from 4096 to 16384.")
	case change.StoredKey == "":
		return fail(kerr.UnknownServerError, "The salted password is empty.")
	}
	return failure{}
}

package control

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// CredentialResults gives the same outcome to each user that a request names.
func CredentialResults(request *kmsg.AlterUserSCRAMCredentialsRequest, code int16, message *string) []kmsg.AlterUserSCRAMCredentialsResponseResult {
	users := slices.Concat(
		each(request.Deletions, func(deletion kmsg.AlterUserSCRAMCredentialsRequestDeletion) string { return deletion.Name }),
		each(request.Upsertions, func(upsertion kmsg.AlterUserSCRAMCredentialsRequestUpsertion) string { return upsertion.Name }))
	slices.Sort(users)
	return each(slices.Compact(users), func(user string) kmsg.AlterUserSCRAMCredentialsResponseResult {
		return kmsg.AlterUserSCRAMCredentialsResponseResult{User: user, ErrorCode: code, ErrorMessage: message}
	})
}

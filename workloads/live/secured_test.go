package live_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kafsim/kafsim/workloads/live"
)

const (
	password      = "hunter2"
	withACLs      = "broker.authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"
	adminIsSuper  = "broker.super.users=User:admin"
	listenForSASL = "broker.listeners=SASL_PLAINTEXT://:9092"
)

// oneBroker leads and coordinates everything.
var oneBroker = []string{
	"cluster.brokers=1", "topic.replication.factor=1", "broker.min.insync.replicas=1", "broker.offsets.topic.replication.factor=1",
	"broker.transaction.state.log.replication.factor=1", "broker.transaction.state.log.min.isr=1",
}

func jaasOf(users ...string) string {
	line := "org.apache.kafka.common.security.plain.PlainLoginModule required"
	for _, user := range users {
		line += fmt.Sprintf(" user_%s=%q", user, password)
	}
	return line + ";"
}

// startSecured has ACLs, and the users of PLAIN beside admin, who may do anything.
func startSecured(t testing.TB, users []string, sets ...string) cluster {
	return start(t, live.Options{}, append([]string{
		withACLs, adminIsSuper, listenForSASL, "broker.sasl.enabled.mechanisms=PLAIN",
		"broker.listener.name.sasl_plaintext.plain.sasl.jaas.config=" + jaasOf(append(users, "admin")...),
	}, sets...)...)
}

func as(user string) kgo.Opt { return kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()) }

// line is a connection on which a test chooses every request and its version.
type line struct {
	t    testing.TB
	conn net.Conn
}

func openLine(t testing.TB, address string) line {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return line{t, conn}
}

func logIn(t testing.TB, address, user string) line {
	l := openLine(t, address)
	require.Empty(t, errorCodes(l.ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})))
	require.Empty(t, errorCodes(l.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00" + user + "\x00" + password)})))
	return l
}

// exchange returns nil if the broker hangs up.
func (l line) exchange(frame []byte) []byte {
	_, _ = l.conn.Write(frame) // the read tells
	var size uint32
	if err := binary.Read(l.conn, binary.BigEndian, &size); err != nil {
		require.NotContains(l.t, err.Error(), "timeout")
		return nil
	}
	answer := make([]byte, size)
	_, err := io.ReadFull(l.conn, answer)
	require.NoError(l.t, err)
	return answer
}

// ask returns nil if the broker hangs up.
func (l line) ask(request kmsg.Request) kmsg.Response {
	answer := l.exchange(kmsg.NewRequestFormatter(kmsg.FormatterClientID("broker-1-fetcher")).AppendRequest(nil, request, 1))
	if answer == nil {
		return nil
	}
	response, headerSize := request.ResponseKind(), 4
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		headerSize++
	}
	require.NoError(l.t, response.ReadFrom(answer[headerSize:]))
	return response
}

func askFor[Response kmsg.Response](l line, request kmsg.Request) Response {
	l.t.Helper()
	response, answered := l.ask(request).(Response)
	require.True(l.t, answered, "the broker hung up")
	return response
}

// errorCodes lists those that a response has at any depth, in order.
func errorCodes(response kmsg.Response) (codes []int16) {
	var walk func(reflect.Value)
	walk = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.Slice:
			for i := range value.Len() {
				walk(value.Index(i))
			}
		case reflect.Struct:
			for field, content := range value.Fields() {
				if field.Name == "ErrorCode" && content.Int() != 0 {
					codes = append(codes, int16(content.Int()))
				} else if field.IsExported() {
					walk(content)
				}
			}
		}
	}
	walk(reflect.ValueOf(response).Elem())
	return codes
}

// aclOf reads "allow alice read topic orders", and perhaps a host after that. A name that ends in - is a prefix.
func aclOf(t testing.TB, text string) (acl kmsg.CreateACLsRequestCreation) {
	words := append(strings.Fields(text), "*")
	require.NoError(t, acl.PermissionType.UnmarshalText([]byte(words[0])))
	require.NoError(t, acl.Operation.UnmarshalText([]byte(words[2])))
	require.NoError(t, acl.ResourceType.UnmarshalText([]byte(words[3])))
	acl.Principal, acl.ResourceName, acl.Host, acl.ResourcePatternType = "User:"+words[1], words[4], words[5], kmsg.ACLResourcePatternTypeLiteral
	if strings.HasSuffix(acl.ResourceName, "-") {
		acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	}
	return acl
}

func (l line) countACLs() (count int) {
	const anyOne = 1
	all := &kmsg.DescribeACLsRequest{Version: 3, ResourceType: anyOne, ResourcePatternType: anyOne, Operation: anyOne, PermissionType: anyOne}
	for _, resource := range askFor[*kmsg.DescribeACLsResponse](l, all).Resources {
		count += len(resource.ACLs)
	}
	return count
}

// until asks again and again, on the test's own goroutine. The connection's deadline bounds that.
func until(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

// grant creates new ACLs, and waits until every broker has them.
func grant(t testing.TB, brokers []string, acls ...string) {
	admin := logIn(t, brokers[0], "admin")
	request, count := &kmsg.CreateACLsRequest{Version: 3}, admin.countACLs()
	for _, text := range slices.Compact(slices.Sorted(slices.Values(acls))) {
		request.Creations = append(request.Creations, aclOf(t, text))
	}
	require.Empty(t, errorCodes(admin.ask(request)))
	for _, address := range brokers {
		admin := logIn(t, address, "admin")
		until(func() bool { return admin.countACLs() == count+len(request.Creations) })
	}
}

// ensureTopic has a topic created on demand, and returns its id.
func (l line) ensureTopic(name string) (id [16]byte) {
	until(func() bool {
		request := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
		response := askFor[*kmsg.MetadataResponse](l, request)
		id = response.Topics[0].TopicID
		return errorCodes(response) == nil
	})
	return id
}

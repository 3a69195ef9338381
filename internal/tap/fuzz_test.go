package tap_test

import (
	"encoding/binary"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/sim"
)

// FuzzRequestPath sends nonsense that decodes, and amid it a frame that need
// not, through the tap to the brokers. Whatever they answer, nothing may panic,
// no node may halt, and the cluster must restart from what it has written.
// Under an odd seed the client is bound by ACLs, and must not get round them.
func FuzzRequestPath(f *testing.F) {
	for seed := range uint64(12) {
		request := kmsg.RequestForKey(int16(seed))
		request.SetVersion(request.MaxVersion())
		f.Add(seed, encode(request)[4:])
	}
	f.Fuzz(func(t *testing.T, seed uint64, frame []byte) {
		controller := [...]string{"kraft", "kraft", "zookeeper"}[seed%3]
		r, g := newRig(t, 1000, "cluster.controller="+controller), newGenerator(seed)
		if seed%2 == 1 {
			r.forbidOtherTopic()
		}
		connections := []*connection{r.connect(1), r.connect(2), r.connect(3)}
		g.apis = connections[0].ask(kmsg.NewPtrApiVersionsRequest()).(*kmsg.ApiVersionsResponse).ApiKeys
		g.learn(reflect.ValueOf(connections[0].ask(&kmsg.MetadataRequest{Version: 12})), "")
		r.createInternalTopics()
		for step := range 150 {
			request := g.request()
			for i, c := range connections { // one of them is the leader or the coordinator
				if step == 75 {
					r.connect(int32(i + 1)).send(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
				}
				if response := c.ask(request); response != nil {
					g.learn(reflect.ValueOf(response), "")
				} else {
					connections[i] = r.connect(int32(i + 1))
				}
			}
			r.World.RunFor(sim.Pick(g.random, []time.Duration{0, 0, 0, 10 * time.Millisecond, time.Second}))
		}
		for _, n := range r.Cluster.Nodes() {
			n.Crash()
		}
		r.judge()
		require.NotNil(t, r.connect(1).ask(kmsg.NewPtrMetadataRequest()))
		_, created := r.Cluster.Nodes()[0].Topic("other", [16]byte{})
		require.False(t, created && seed%2 == 1)
	})
}

// forbidOtherTopic leaves later connections free to do anything, but to the cluster and to that topic.
func (r *rig) forbidOtherTopic() {
	request := &kmsg.CreateACLsRequest{Version: 3}
	for i, name := range []string{"other", "kafka-cluster"} {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: []kmsg.ACLResourceType{kmsg.ACLResourceTypeTopic, kmsg.ACLResourceTypeCluster}[i], ResourceName: name,
			ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral, Principal: "User:*", Host: "*",
			Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeDeny,
		})
	}
	r.connect(1).ask(request)
	r.World.RunFor(time.Second)
	r.security.SuperUsers, r.security.AllowEveryone = nil, true
}

package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// guest is a member of a party whose leader tells each member its own metadata and the size of the group.
type guest struct {
	*client.Party
	process *sim.Process
	share   string
}

func (s *shop) invite(name string) *guest {
	g := &guest{process: s.world.NewMachine(name, "a").Start(name)}
	var err error
	g.Party, err = client.NewParty(&client.Host{Process: g.process, Network: s.network, Bootstrap: s.host.Bootstrap}, config.DefaultConsumer().Client,
		client.PartyOptions{Group: groupID, ProtocolType: "party", Protocol: "count", SessionTimeout: 6 * time.Second, HeartbeatInterval: time.Second, RebalanceTimeout: time.Minute})
	require.NoError(s.t, err)
	g.process.Go(func() {
		for ; ; g.process.Sleep(100 * time.Millisecond) {
			if !g.Stale() {
				continue
			}
			share, _ := g.Join([]byte(name), func(members []client.PartyMember) []client.PartyMember {
				for i, m := range members {
					members[i].Data = fmt.Appendf(nil, "%s of %d", m.Data, len(members))
				}
				return members
			})
			g.share = string(share)
		}
	})
	return g
}

func TestAPartysLeaderAssignsWhateverItLikes(t *testing.T) {
	openShop(t, 0, func(s *shop) {
		a, b := s.invite("a"), s.invite("b")
		s.until("both had joined", func() bool { return a.share == "a of 2" && b.share == "b of 2" })
		generation := a.Generation()

		s.sleep(20 * time.Second)
		require.Equal(t, generation, a.Generation(), "heartbeats keep the members in")
		require.Less(t, a.Silence(), 2*time.Second)

		b.process.Kill()
		s.until("the other had rejoined alone", func() bool { return a.share == "a of 1" })
		for _, n := range s.nodes {
			n.Crash()
		}
		s.sleep(10 * time.Second)
		require.GreaterOrEqual(t, a.Silence(), 10*time.Second)
	})
}

func TestAPartyNeedsAProtocol(t *testing.T) {
	openShop(t, 0, func(s *shop) {
		_, err := client.NewParty(s.host, config.DefaultConsumer().Client, client.PartyOptions{Group: groupID})
		require.ErrorContains(t, err, "a protocol type")
	})
}

package nemesis

import "slices"

// Kind is what a fault does.
type Kind string

// The kinds of fault. Kinds describes them.
const (
	Partition    Kind = "partition"
	Isolate      Kind = "isolate"
	OneWay       Kind = "one-way"
	Bridge       Kind = "bridge"
	Clog         Kind = "clog"
	Swizzle      Kind = "swizzle"
	Reset        Kind = "reset"
	ResetOneEnd  Kind = "reset-one-end"
	HalfOpen     Kind = "half-open"
	Stop         Kind = "stop"
	Crash        Kind = "crash"
	PowerLoss    Kind = "power-loss"
	DiskReplace  Kind = "disk-replace"
	DiskStall    Kind = "disk-stall"
	DiskError    Kind = "disk-error"
	DiskFull     Kind = "disk-full"
	BitRot       Kind = "bit-rot"
	Pause        Kind = "pause"
	ClockSkew    Kind = "clock-skew"
	Zombie       Kind = "zombie"
	ElectLeaders Kind = "elect-leaders"
	Reassign     Kind = "reassign"
	AddPartition Kind = "add-partition"
	AlterConfig  Kind = "alter-config"
	DeleteGroup  Kind = "delete-group"

	DelayRequest  Kind = "delay-request"
	DelayResponse Kind = "delay-response"
	SlowRequests  Kind = "slow-requests"
	MoveLeader    Kind = "move-leader"
	Detour        Kind = "detour"

	DeposeController Kind = "depose-controller"

	CutLink          Kind = "cut-link"
	ClogLink         Kind = "clog-link"
	PauseConnector   Kind = "pause-connector"
	RestartConnector Kind = "restart-connector"
	RescaleConnector Kind = "rescale-connector"
)

// KindInfo describes a kind of fault.
type KindInfo struct {
	Kind      Kind   `json:"id"`
	About     string `json:"description"`
	HarshOnly bool   `json:"harsh_only"`
	// FranticOnly kinds are drawn by other profiles only if they name them.
	FranticOnly bool `json:"frantic_only"`
	// ZooKeeperOnly kinds have nothing to act on in KRaft mode.
	ZooKeeperOnly bool `json:"zookeeper_only,omitempty"`

	device device
}

// device is what a kind of fault acts on, which decides the fields that it takes.
type device uint8

const (
	network  device = iota
	process         // of a node or a client
	hardware        // of a node
	storage
	application
	machine
	cluster
)

var kinds = []KindInfo{
	{Kind: Partition, device: network, About: "Drops packets between the target and its peers, both ways."},
	{Kind: Isolate, device: network, About: "Cuts each target off from every other machine, clients included."},
	{Kind: OneWay, device: network, About: "Drops packets from the target to its peers only."},
	{Kind: Bridge, device: network, About: "Splits the other machines into two halves that reach only the target."},
	{Kind: Clog, device: network, About: "Holds the bytes from the target to its peers, then releases them at once."},
	{Kind: Swizzle, device: network, About: "Clogs the targets one by one, then releases them in another order."},
	{Kind: Reset, device: network, About: "Breaks the target's connections; both ends see it."},
	{Kind: ResetOneEnd, device: network, About: "Breaks the target's connections; its peers notice only when they next send."},
	{Kind: HalfOpen, device: network, About: "Silences the target's connections for good; new ones work."},
	{Kind: Stop, device: process, About: "Shuts the node or client down in order, then starts it again."},
	{Kind: Crash, device: process, About: "Kills the node or client; the page cache survives."},
	{Kind: PowerLoss, device: hardware, About: "Cuts the node's power; unsynced pages are kept, dropped or torn."},
	{Kind: DiskReplace, device: storage, About: "Kills the node and brings it back with an empty disk."},
	{Kind: DiskStall, device: storage, About: "Makes the disk hang; heartbeats go on."},
	{Kind: DiskError, device: storage, About: "Makes the disk return I/O errors, on which Kafka halts."},
	{Kind: DiskFull, device: storage, About: "Leaves no room on the disk, on which Kafka halts."},
	{Kind: BitRot, device: storage, HarshOnly: true, About: "Flips one stored bit."},
	{Kind: Pause, device: machine, About: "Freezes the machine's processes, as a long garbage collection does."},
	{Kind: ClockSkew, device: machine, About: "Makes the wall clock jump and drift."},
	{Kind: Zombie, device: application, About: "Freezes a client, starts its replacement, and then lets both run for a while."},
	{Kind: ElectLeaders, device: cluster, About: "Asks for a preferred leader election, as an operator would."},
	{Kind: Reassign, device: cluster, About: "Moves a partition to other brokers, or reorders its replicas."},
	{Kind: AddPartition, device: cluster, About: "Adds a partition, if the workload allows that."},
	{Kind: AlterConfig, device: cluster, About: "Changes a topic's index.interval.bytes, which must make no difference."},
	{Kind: DeleteGroup, device: cluster, About: "Creates, lists, describes and deletes a group beside the workload's."},
	{Kind: DelayRequest, device: network, FranticOnly: true, About: "Holds back the target's next request of one type, and only that connection."},
	{Kind: DelayResponse, device: network, FranticOnly: true, About: "Holds back the answer to the target's next request of one type."},
	{Kind: SlowRequests, device: network, FranticOnly: true, About: "Holds back many of the target's requests of one type, or their answers."},
	{Kind: MoveLeader, device: cluster, FranticOnly: true, About: "Makes another member of the ISR the preferred replica, and elects it."},
	{Kind: Detour, device: cluster, FranticOnly: true, About: "Has all nodes and clients take a rare but legal path."},
	{Kind: DeposeController, device: cluster, ZooKeeperOnly: true, About: "Deletes /controller in ZooKeeper, as an operator does to force an election."},
	{Kind: CutLink, device: cluster, About: "Drops all packets between a site and the others."},
	{Kind: ClogLink, device: cluster, About: "Holds the bytes between a site and the others, then releases them at once."},
	{Kind: PauseConnector, device: cluster, About: "Pauses the connector, then resumes it."},
	{Kind: RestartConnector, device: cluster, About: "Restarts the connector and its tasks."},
	{Kind: RescaleConnector, device: cluster, About: "Changes the connector's tasks.max, so that its tasks share the work out anew."},
}

// Kinds lists every kind of fault.
func Kinds() []KindInfo { return slices.Clone(kinds) }

func (k Kind) info() (KindInfo, bool) {
	i := slices.IndexFunc(kinds, func(info KindInfo) bool { return info.Kind == k })
	if i < 0 {
		return KindInfo{}, false
	}
	return kinds[i], true
}

// destroysData reports whether the kind can take away bytes that a replica had written.
func (k Kind) destroysData() bool { return k == PowerLoss || k == DiskReplace || k == BitRot }

// stopsUncleanly reports whether the kind can end a process without its clean shutdown.
func (k Kind) stopsUncleanly() bool {
	return k == Crash || k == PowerLoss || k == DiskReplace || k == DiskError || k == DiskFull
}

// isInstant reports whether the kind has nothing to undo, so that its length means nothing.
func (k Kind) isInstant() bool {
	info, _ := k.info()
	return k == Reset || k == ResetOneEnd || k == HalfOpen || k == BitRot || info.device == cluster && !slices.Contains([]Kind{Detour, CutLink, ClogLink, PauseConnector}, k)
}

// lurks reports whether the kind waits for a request to strike.
func (k Kind) lurks() bool { return k == DelayRequest || k == DelayResponse }

func (k Kind) takesRequest() bool { return k.lurks() || k == SlowRequests }

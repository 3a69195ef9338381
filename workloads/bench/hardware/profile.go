// Package hardware describes the machines on which a benchmark predicts: their
// network, their disks and what Kafka's work costs their CPUs.
package hardware

// Version is the format of the files that this package writes.
const Version = 1

// Profile is one kind of hardware. Every machine of a cluster, and every client's, is alike.
type Profile struct {
	Version     int     `yaml:"version" json:"version"`
	Name        string  `yaml:"name" json:"name"`
	Description string  `yaml:"description" json:"description"`
	Network     Network `yaml:"network" json:"network"`
	Disk        Disk    `yaml:"disk" json:"disk"`
	CPU         CPU     `yaml:"cpu" json:"cpu"`
	// Accuracy is nil unless the profile was compared with real runs to which it had not been fitted.
	Accuracy *Accuracy `yaml:"accuracy,omitempty" json:"accuracy,omitempty"`
}

// Network has one-way delays. A bandwidth of zero is no limit.
type Network struct {
	WithinRack  Delay `yaml:"within_rack,flow" json:"within_rack"`
	AcrossRacks Delay `yaml:"across_racks,flow" json:"across_racks"`
	// Bandwidth is for all that a machine sends, and AcrossRacksBandwidth for what it sends to one machine in another rack.
	Bandwidth            Bandwidth `yaml:"bandwidth" json:"bandwidth"`
	AcrossRacksBandwidth Bandwidth `yaml:"across_racks_bandwidth" json:"across_racks_bandwidth"`
	// SocketBuffer is how much a connection holds that its reader has not taken.
	SocketBuffer Size `yaml:"socket_buffer" json:"socket_buffer"`
}

// Delay takes Base and up to Jitter more. One in 64 takes up to Tail more again; half of those double that, and so on, up to 64 times.
type Delay struct {
	Base   Time `yaml:"base" json:"base"`
	Jitter Time `yaml:"jitter" json:"jitter"`
	Tail   Time `yaml:"tail" json:"tail"`
}

// Disk is all of a broker's data disks together.
type Disk struct {
	Sync      Delay     `yaml:"sync,flow" json:"sync"`
	Bandwidth Bandwidth `yaml:"bandwidth" json:"bandwidth"`
	// Dirty is how far appends may run ahead of the disk before they wait for it.
	Dirty Size `yaml:"dirty" json:"dirty"`
}

// CPU has the time that one core needs for each piece of work.
type CPU struct {
	Cores int `yaml:"cores" json:"cores"`
	// Shared puts all brokers and clients on the same cores, as on one computer.
	Shared bool `yaml:"shared" json:"shared"`
	// Wake is paid by a thread whenever it gets a core.
	Wake   Time   `yaml:"wake" json:"wake"`
	Broker Broker `yaml:"broker,flow" json:"broker"`
	Client Client `yaml:"client,flow" json:"client"`
	Gzip   Codec  `yaml:"gzip,flow" json:"gzip"`
	Snappy Codec  `yaml:"snappy,flow" json:"snappy"`
	LZ4    Codec  `yaml:"lz4,flow" json:"lz4"`
	Zstd   Codec  `yaml:"zstd,flow" json:"zstd"`
}

// Broker is what a broker's work costs.
type Broker struct {
	Request Time `yaml:"request" json:"request"` // to read, handle and answer one
	Batch   Time `yaml:"batch" json:"batch"`     // to append one, as leader or follower
	Record  Time `yaml:"record" json:"record"`   // to validate one, as leader
	KiB     Time `yaml:"kib" json:"kib"`         // received or sent
}

// Client is what the work of a producer or a consumer costs.
type Client struct {
	Request Time `yaml:"request" json:"request"` // to send one and read its answer; a follower pays it too
	Record  Time `yaml:"record" json:"record"`   // to add one to a batch, or to take one out
	KiB     Time `yaml:"kib" json:"kib"`         // received or sent
}

// Codec is the cost of a KiB of uncompressed records.
type Codec struct {
	Compress   Time `yaml:"compress" json:"compress"`
	Decompress Time `yaml:"decompress" json:"decompress"`
}

// Accuracy says how far predictions were from real runs.
type Accuracy struct {
	Cells int `yaml:"cells" json:"cells"`
	// Latency is of the p50s below saturation, and Throughput of the rates at it.
	Latency    Miss `yaml:"latency,flow" json:"latency"`
	Throughput Miss `yaml:"throughput,flow" json:"throughput"`
	Batch      Miss `yaml:"records_per_batch,flow" json:"records_per_batch"`
	Requests   Miss `yaml:"requests,flow" json:"requests"`
}

// Miss sums up the errors of Count predictions, in percent of the real figures.
type Miss struct {
	Count  int `yaml:"count" json:"count"`
	Median int `yaml:"median" json:"median"`
	Worst  int `yaml:"worst" json:"worst"`
}

// Package mirror is MirrorMaker 2: three connectors that copy topics from one cluster
// to another, send heartbeats, and translate the offsets of consumer groups.
package mirror

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/connect"
)

const clustersMax = 5

var aliasPattern = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,31}$`)

// Clusters holds the bootstrap addresses of each cluster, by alias.
type Clusters map[string][]netsim.Address

// Config is the file of a dedicated MirrorMaker, read and found valid.
type Config struct {
	Aliases []string // clusters
	// Flows has each pair of clusters that mirrors or, at least, sends heartbeats.
	Flows []*Flow

	clusters Clusters
}

// ReadConfig reads settings such as clusters and A->B.enabled. The reader has any
// mistakes. The clusters stand in for bootstrap.servers, and may be nil if nothing is to run.
func ReadConfig(r *connect.Reader, clusters Clusters) *Config {
	c := &Config{Aliases: r.List("clusters", ""), clusters: clusters}
	if len(c.Aliases) < 2 || len(c.Aliases) > clustersMax || slices.ContainsFunc(c.Aliases, func(alias string) bool { return !aliasPattern.MatchString(alias) }) {
		r.Refuse("clusters", fmt.Sprintf("must list 2 to %d aliases of letters, digits, '_' and '-'", clustersMax))
		return c
	}
	for _, source := range c.Aliases {
		for _, target := range c.Aliases {
			if source == target || r.Err() != nil {
				continue
			}
			if flow := c.readFlow(r, source, target); flow.Enabled || flow.heartbeatInterval > 0 {
				c.Flows = append(c.Flows, flow)
			}
		}
	}
	if r.Err() == nil && !slices.ContainsFunc(c.Flows, func(f *Flow) bool { return f.Enabled }) {
		r.Refuse(c.Aliases[0]+"->"+c.Aliases[1]+".enabled", "is not true, nor is any other flow enabled, so nothing would be mirrored")
	}
	return c
}

// Flow returns that from one cluster to another, or nil.
func (c *Config) Flow(source, target string) *Flow {
	for _, flow := range c.Flows {
		if flow.Source == source && flow.Target == target {
			return flow
		}
	}
	return nil
}

// readFlow derives the settings of a pair's connectors and workers as Kafka does. Most
// of a worker's come only from those with the target's alias, such as B.offset.flush.interval.ms.
func (c *Config) readFlow(r *connect.Reader, source, target string) (flow *Flow) {
	pair := source + "->" + target + "."
	names := connect.Settings{"source.cluster.alias": source, "target.cluster.alias": target}
	layers := []layer{{except: needsPrefix}, {from: source + ".", to: "source."}, {from: target + ".", to: "target."}, {from: pair}}
	derive(r, names, layers, func(derived *connect.Reader) { flow = readFlow(derived) })

	defaults := connect.Settings{"group.id": source + "-mm2", "key.converter": "ByteArrayConverter", "value.converter": "ByteArrayConverter"}
	workerLayers := []layer{{from: target + "."}}
	for _, storage := range [][2]string{{"offset", "mm2-offsets"}, {"status", "mm2-status"}, {"config", "mm2-configs"}} {
		defaults[storage[0]+".storage.topic"] = storage[1] + "." + source + ".internal"
	}
	for _, common := range []string{"offset.storage", "config.storage", "status.storage", "key.converter", "value.converter", "task", "worker"} {
		workerLayers = append(workerLayers, layer{from: common, to: common})
	}
	derive(r, defaults, workerLayers, func(derived *connect.Reader) {
		flow.Worker = connect.ReadWorker(derived, connect.Plugins{Connectors: Plugins(c.clusters)})
	})
	for _, class := range []string{sourceClass, checkpointClass, heartbeatClass} {
		if r.Err() == nil {
			own := names.With(connect.Settings{"name": class[strings.LastIndexByte(class, '.')+1:], "connector.class": class})
			settings := derive(r, own, layers, func(derived *connect.Reader) { flow.Copier = cmp.Or(flow.Copier, flow.Worker.ReadConnector(derived)) })
			flow.connectors = append(flow.connectors, settings.With(own))
		}
	}
	return flow
}

// layer takes the settings that have one prefix, and gives them another.
type layer struct {
	from, to string
	except   func(name string) bool
}

// needsPrefix reports whether Kafka heeds a connector's setting only behind an alias or a flow, as it does those of clients.
func needsPrefix(name string) bool {
	scope, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"producer", "consumer", "source", "target"}, scope) && name != "consumer.poll.timeout.ms"
}

// derive lays layers over a base, and has them read. It returns those that were
// asked for, and tells r of them and of their mistakes under the names that r has.
func derive(r *connect.Reader, base connect.Settings, layers []layer, read func(*connect.Reader)) connect.Settings {
	settings, origins := base.With(nil), map[string][]string{}
	for _, l := range layers {
		// unordered: it fills maps, and one layer has each name once
		for name, value := range r.Settings().Below(l.from) {
			if l.except == nil || !l.except(name) {
				settings[l.to+name], origins[l.to+name] = value, append(origins[l.to+name], l.from+name)
			}
		}
	}
	derived, asked := settings.Reader(), connect.Settings{}
	read(derived)
	for _, name := range derived.Asked() {
		if value, given := settings[name]; given {
			asked[name] = value
		}
		r.Note(origins[name]...)
	}
	for _, mistake := range derived.Mistakes() {
		names := append([]string{layers[0].from + mistake.Name}, origins[mistake.Name]...)
		r.Refuse(names[len(names)-1], mistake.Problem)
	}
	return asked
}

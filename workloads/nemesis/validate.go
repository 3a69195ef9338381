package nemesis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

const (
	durationMax = 10 * 365 * 24 * time.Hour
	driftPPMMax = 100_000
)

// Validate says why the fault cannot be played on the stage, if it cannot.
func (f Fault) Validate(stage Stage) error {
	if f.Site != "" {
		return f.validateAbroad(stage)
	}
	info, known := f.Kind.info()
	if !known {
		return unknownKind(f.Kind)
	}
	if err := errors.Join(f.validateTimes(), f.validateFields(info.device)); err != nil {
		return err
	}
	if !stage.ZooKeeper && (info.ZooKeeperOnly || zooKeeperCodes(f.Request) != nil) {
		return fmt.Errorf("%s needs ZooKeeper mode: set cluster.controller=zookeeper", cmp.Or(f.Request, string(f.Kind)))
	}
	if !stage.offers(f.Kind) {
		return fmt.Errorf("this workload leaves no room for %s", f.Kind)
	}
	if f.On != "" && !stage.awaits(f.On) {
		return fmt.Errorf("this workload never comes to a %s", f.On)
	}
	if info.device != cluster {
		if err := f.validateTarget(f.Target, stage, info.device); err != nil {
			return fmt.Errorf("target: %w", err)
		}
	}
	if f.Peers != "" {
		if err := f.validateTarget(f.Peers, stage, network); err != nil {
			return fmt.Errorf("peers: %w", err)
		}
	}
	return nil
}

func (f Fault) validateTimes() error {
	_, known := f.On.info()
	switch {
	case f.On != "" && !known:
		names := make([]Trigger, len(triggers))
		for i, info := range triggers {
			names[i] = info.Trigger
		}
		return fmt.Errorf("unknown trigger %q: use one of %s", f.On, join(names, ", "))
	case f.On == "" && f.Delay != 0:
		return errors.New("delay counts from a trigger, so it needs on")
	case min(f.At, f.Delay, f.For, f.Hold) < 0:
		return errors.New("at, delay, for and hold cannot be negative")
	case time.Duration(max(f.At, f.Delay, f.For, f.Hold, f.Skew)) > durationMax || time.Duration(f.Skew) < -durationMax:
		return errors.New("a time of more than ten years is out of range")
	}
	return nil
}

func (f Fault) validateFields(device device) error {
	switch {
	case device == cluster && f.Target != "":
		return fmt.Errorf("%s takes no target", f.Kind)
	case device != cluster && f.Target == "":
		return fmt.Errorf("%s needs a target", f.Kind)
	case f.Peers != "" && (device != network || f.Kind == Isolate):
		return fmt.Errorf("%s takes no peers", f.Kind)
	case f.Listener != "" && device != network:
		return fmt.Errorf("%s takes no listener", f.Kind)
	case !slices.Contains([]string{"", DataListener, ControllerListener}, f.Listener):
		return fmt.Errorf("unknown listener %q: use %s or %s", f.Listener, DataListener, ControllerListener)
	case f.Disk != "" && device != storage:
		return fmt.Errorf("%s takes no disk", f.Kind)
	case !slices.Contains([]string{"", DataDisk, MetadataDisk}, f.Disk):
		return fmt.Errorf("unknown disk %q: use %s or %s", f.Disk, DataDisk, MetadataDisk)
	case (f.Skew != 0 || f.DriftPPM != 0) != (f.Kind == ClockSkew):
		return fmt.Errorf("%s needs skew or drift_ppm, and no other kind takes them", ClockSkew)
	case f.DriftPPM < -driftPPMMax || f.DriftPPM > driftPPMMax:
		return fmt.Errorf("drift_ppm is at most %d either way", driftPPMMax)
	case (f.Request != "") != f.Kind.takesRequest():
		return fmt.Errorf("%s, %s and %s need a request, and no other kind takes one", DelayRequest, DelayResponse, SlowRequests)
	case (f.Hold != 0) != (f.Kind == SlowRequests):
		return fmt.Errorf("%s needs hold, and no other kind takes it", SlowRequests)
	case f.Kind != Detour && f.Path != "":
		return fmt.Errorf("%s takes no path", f.Kind)
	case f.Kind == Detour && !slices.Contains(Detours(), f.Path):
		return fmt.Errorf("unknown path %q: use one of %s", f.Path, join(Detours(), ", "))
	}
	if _, known := keyOf(f.Request); f.Kind.takesRequest() && !known && zooKeeperCodes(f.Request) == nil {
		return fmt.Errorf("unknown request %q: use a name from Kafka's protocol, such as Produce or EndTxn", f.Request)
	}
	return nil
}

func (f Fault) validateTarget(target Target, stage Stage, device device) error {
	selectors, err := target.selectors()
	if err != nil {
		return err
	}
	trigger, _ := f.On.info()
	for _, s := range selectors {
		_, isGroup := stage.group(s.word)
		isClient := s.word == allClients || slices.Contains(stage.Clients, s.word)
		switch {
		case device == application && !isClient:
			return fmt.Errorf("%s strikes clients, not %s", f.Kind, s.word)
		case stage.isRegistry(s.word):
			if !device.strikesRegistry() {
				return fmt.Errorf("%s strikes brokers and controllers, not %s", f.Kind, s.word)
			}
		case s.word == allRegistries || s.word == roleRegistryLeader:
			return fmt.Errorf("%s needs a schema registry: raise cluster.registries", s.word)
		case s.word == allZooKeeper || s.word == roleZooKeeperLeader:
			if !stage.ZooKeeper {
				return fmt.Errorf("%s needs ZooKeeper mode: set cluster.controller=zookeeper", s.word)
			}
		case s.word == roleGroups || s.word == roleTransactions:
			if !slices.Contains(stage.coordinators(), Target(s.word)) {
				return fmt.Errorf("this workload has no %s", s.word)
			}
		case s.partition != event.Partition{}:
			if !slices.Contains(stage.Partitions, s.partition) {
				return fmt.Errorf("there is no partition %q", s.partition)
			}
		case s.isPartitionRole() && !trigger.hasPartition:
			return fmt.Errorf(`%s needs a partition, as in "%[1]s of orders-0", or a trigger that has one`, s.word)
		case s.word == roleSubject && f.On == "":
			return errors.New("subject needs a trigger")
		case isClient && (device == hardware || device == storage) && !stage.canStrikeState(f, s.word):
			return fmt.Errorf("%s strikes brokers and controllers, not %s", f.Kind, s.word)
		case !isGroup && !s.isPartitionRole() && s.word != roleSubject && s.word != roleController && !slices.Contains(stage.Racks, s.word):
			return fmt.Errorf("there is no machine, rack or role %q; the nodes are %s", s.word, strings.Join(stage.nodes(), ", "))
		}
	}
	return nil
}

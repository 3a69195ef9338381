package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

type faultCommand struct {
	control string
	fault   nemesis.Fault
	peers   string
	json    bool
}

func newFaultCommand() *cobra.Command {
	var f faultCommand
	command := &cobra.Command{
		Use:   "fault ACTION [TARGET]",
		Short: "Strike or heal the cluster of a running `kafsim serve`",
		Long: `Strike or heal the cluster of a running ` + "`kafsim serve`" + `.

Actions:
  crash      kill the process; its page cache survives
  power-off  cut the power; what was not synced may be lost
  pause      freeze the machine, as a long garbage collection does
  partition  cut the target off from all others, or from --peers
  restart    start the target with its address and disk; if it runs, stop it first
  heal       end the faults on the target, or all faults
  status     show the nodes, leaders, ISRs and faults
and every other kind in ` + "`kafsim list faults`" + `. A fault lasts until heal or restart, or as long as --for.

TARGET is a broker such as 2 or node-2, a rack, or a role: controller, group-coordinator,
transaction-coordinator, registry-leader, leader of orders-0, follower of orders-0, and in
ZooKeeper mode zookeeper or zookeeper-leader. Separate several with commas.`,
		Example: `  kafsim fault crash leader of orders-0
  kafsim fault restart
  kafsim fault partition 2 --peers nodes --for 30s`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(once{&f.control}, "control", "the `HOST:PORT` that serve printed (default $KAFSIM_CONTROL, or "+defaultControl+")")
	flags.DurationVar((*time.Duration)(&f.fault.For), "for", 0, "end the fault after this `TIME`, such as 30s")
	flags.Var(once{&f.peers}, "peers", "the other side of a network fault, as a `TARGET`; nodes spares the clients")
	flags.Var(once{&f.fault.Listener}, "listener", "narrow a network fault to one `LISTENER`: data or controller")
	flags.Var(once{&f.fault.Disk}, "disk", "aim a disk fault at one `DISK`: data or metadata")
	flags.DurationVar((*time.Duration)(&f.fault.Skew), "skew", 0, "make the clock jump by this `TIME`, for clock-skew")
	flags.Int64Var(&f.fault.DriftPPM, "drift-ppm", 0, "make the clock drift by `N` parts in a million, for clock-skew")
	flags.Var(once{&f.fault.Request}, "request", "the `TYPE` of request, such as EndTxn, for delay-request,\ndelay-response and slow-requests; their target is its sender")
	flags.DurationVar((*time.Duration)(&f.fault.Hold), "hold", 0, "hold a request back for up to this `TIME`, for slow-requests")
	flags.Var(once{&f.fault.Path}, "path", "the rare `PATH` to take, such as early-roll, for detour")
	flags.BoolVar(&f.json, "json", false, "write the answer as JSON")
	return command
}

func (f *faultCommand) run(_ *cobra.Command, arguments []string) error {
	if len(arguments) == 0 {
		return errors.New("name an action, such as status or crash; see `kafsim fault --help`")
	}
	server := live.Remote(cmp.Or(f.control, os.Getenv("KAFSIM_CONTROL"), defaultControl))
	action, target := arguments[0], parseTarget(strings.Join(arguments[1:], " "))
	f.fault.Peers = parseTarget(f.peers)
	if action != "status" && action != "heal" && action != "restart" {
		return f.inject(server, action, target)
	}
	switch {
	case f.fault != nemesis.Fault{}:
		return fmt.Errorf("%s takes no flags but --control and --json", action)
	case action == "heal":
		effects, err := server.Heal(target)
		return tell(f.json, "healed: ", effects, err)
	case action == "restart":
		machines, err := server.Restart(target)
		return tell(f.json, "restarting: ", machines, err)
	case target != "":
		return errors.New("status takes no target")
	}
	status, err := server.Status()
	switch {
	case err != nil:
		return err
	case f.json:
		return reports.JSON(os.Stdout, status)
	}
	return terminal(os.Stdout).ServerStatus(status)
}

func (f *faultCommand) inject(server live.Remote, action string, target nemesis.Target) error {
	f.fault.Kind, f.fault.Target = nemesis.Kind(action), target
	if action == "power-off" {
		f.fault.Kind = nemesis.PowerLoss
	}
	effect, err := server.Inject(f.fault)
	return tell(f.json, "struck: ", []live.Effect{effect}, err)
}

// tell writes a line for each item of an answer.
func tell[Item string | live.Effect](json bool, prefix string, items []Item, err error) error {
	switch {
	case err != nil:
		return err
	case json:
		return reports.JSON(os.Stdout, items)
	case len(items) == 0:
		fmt.Println(prefix + "nothing")
	}
	for _, item := range items {
		fmt.Println(prefix + reports.Printable(fmt.Sprint(item)))
	}
	return nil
}

// parseTarget lets a broker's id stand for its machine.
func parseTarget(text string) nemesis.Target {
	items := strings.Split(text, ",")
	for i, item := range items {
		if id, err := strconv.ParseUint(strings.TrimSpace(item), 10, 31); err == nil {
			items[i] = "node-" + strconv.FormatUint(id, 10)
		}
	}
	return nemesis.Target(strings.Join(items, ","))
}

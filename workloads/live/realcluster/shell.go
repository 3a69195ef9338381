package realcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// outputToldMax is how much of a failed command's output its error repeats.
const outputToldMax = 400

// Shell returns an action that runs a command with sh. The aim reaches it only
// through the environment, so nothing that a cluster says becomes code.
func Shell(command string) Action {
	return func(ctx context.Context, aim Aim) error {
		// A pipe would be held open by a broker that the command starts, and break when kafsim exits.
		output, err := os.CreateTemp("", "kafsim-fault-")
		if err != nil {
			return err
		}
		defer func() { _ = errors.Join(output.Close(), os.Remove(output.Name())) }() // nothing depends on it any more

		shell := exec.CommandContext(ctx, "sh", "-c", command)
		shell.Env, shell.Stdout, shell.Stderr = append(os.Environ(), aim.environment()...), output, output
		detach(shell)
		if err := shell.Run(); err != nil {
			return fmt.Errorf("%w%s", cmp.Or(ctx.Err(), err), lastWords(output))
		}
		return nil
	}
}

func (a Aim) environment() []string {
	return []string{
		fmt.Sprint("KAFSIM_ROUND=", a.Round), "KAFSIM_TOPIC=" + a.Partition.Topic, fmt.Sprint("KAFSIM_PARTITION=", a.Partition.Index),
		fmt.Sprint("KAFSIM_BROKER=", a.Leader), "KAFSIM_HOST=" + a.Host, fmt.Sprint("KAFSIM_PORT=", a.Port),
		"KAFSIM_FOLLOWERS=" + strings.Trim(fmt.Sprint(a.Followers), "[]"),
	}
}

func lastWords(output *os.File) string {
	info, err := output.Stat()
	if err != nil || info.Size() == 0 {
		return ""
	}
	tail := make([]byte, min(info.Size(), outputToldMax))
	length, _ := output.ReadAt(tail, info.Size()-int64(len(tail))) // what was read will do
	return ": " + strings.Join(strings.Fields(string(tail[:length])), " ")
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads/campaign"
)

func addShardFlag(command *cobra.Command, shard *campaign.Shard) {
	command.Flags().Var(shardValue{shard}, "shard", "do only shard `I/N`, with I from 0, for kafsim merge; auto or auto/N asks\nKubernetes, Slurm or GitLab. Run again with the same --out, it resumes")
}

// shardValue is I/N, auto or auto/N.
type shardValue struct{ shard *campaign.Shard }

func (s shardValue) String() string {
	if s.shard.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.shard.Index, s.shard.Count)
}

func (shardValue) Type() string { return "shard" }

func (s shardValue) Set(text string) (err error) {
	index, count, hasCount := strings.Cut(text, "/")
	var indexErr, countErr error
	s.shard.Index, indexErr = strconv.Atoi(index)
	s.shard.Count, countErr = strconv.Atoi(count)
	switch {
	case index == "auto" && (!hasCount || countErr == nil && s.shard.Count > 0):
		*s.shard, err = scheduledShard(s.shard.Count)
	case indexErr != nil || countErr != nil:
		err = errors.New("a shard is I/N, such as 0/4, or auto, or auto/N")
	}
	return cmp.Or(err, s.shard.Validate(0))
}

// scheduledShard reads what a batch engine tells its tasks. A count of zero is asked of it too.
func scheduledShard(count int) (shard campaign.Shard, err error) {
	number := func(name string) int {
		value, notNumber := strconv.Atoi(os.Getenv(name))
		if notNumber != nil && err == nil {
			err = fmt.Errorf("$%s is %.40q, and not a number", name, os.Getenv(name))
		}
		return value
	}
	total := func(name string) int {
		if count == 0 && os.Getenv(name) == "" {
			err = fmt.Errorf("$%s does not say how many shards there are: set it, or write --shard auto/N", name)
		}
		if count == 0 {
			return number(name)
		}
		return count
	}
	switch {
	case os.Getenv("JOB_COMPLETION_INDEX") != "":
		shard = campaign.Shard{Index: number("JOB_COMPLETION_INDEX"), Count: total("JOB_COMPLETIONS")}
	case os.Getenv("SLURM_ARRAY_TASK_ID") != "":
		shard = campaign.Shard{Index: number("SLURM_ARRAY_TASK_ID"), Count: total("SLURM_ARRAY_TASK_COUNT")}
		// With auto/N the array may be only the shards to do again, so its start means nothing.
		if count == 0 && os.Getenv("SLURM_ARRAY_TASK_MIN") != "" {
			shard.Index -= number("SLURM_ARRAY_TASK_MIN")
		}
	case os.Getenv("CI_NODE_INDEX") != "":
		shard = campaign.Shard{Index: number("CI_NODE_INDEX") - 1, Count: total("CI_NODE_TOTAL")}
	default:
		err = errors.New("none of $JOB_COMPLETION_INDEX (Kubernetes), $SLURM_ARRAY_TASK_ID and $CI_NODE_INDEX (GitLab) is set")
	}
	return shard, err
}

#!/bin/sh
# A sweep as a Slurm array, and its merge. Run it in a directory that all nodes share:
#   sh slurm.sh 16 torture --seeds 100000
# The verdict is then in merge.log.
set -eu
shards=$1
shift

# A task that is requeued resumes where it stopped.
array=$(sbatch --parsable --job-name=kafsim --array="0-$((shards - 1))" --cpus-per-task=1 \
  --requeue --open-mode=append --output=shard-%a.log /dev/stdin "$@" <<'TASK'
#!/bin/sh
exec kafsim run --shard auto --jobs "$SLURM_CPUS_PER_TASK" "$@"
TASK
)

# A shard that finds an anomaly exits 1, so the merge follows whatever became of them.
sbatch --job-name=kafsim-merge --dependency="afterany:${array%%;*}" --output=merge.log --wrap='kafsim merge kafsim-out'

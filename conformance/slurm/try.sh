#!/usr/bin/env bash
# Runs the Slurm recipe on a cluster of one node, kills and requeues a task, and compares the merged
# result with that of one process. It needs root, and Debian's slurm-wlm, munge and iproute2.
set -euo pipefail

# In namespaces of its own the cluster has only loopback, and no process outlives this one.
if [[ $$ != 1 ]]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, the resolver tells Slurm that there is no IPv4
hostname localhost

kafsim=$(realpath "$1")
recipe=$(realpath "$(dirname "$0")/../../examples/batch/slurm.sh")
sweep=(torture --seeds 300 --report none)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
mkdir bin state spool
ln -s "$kafsim" bin/kafsim
export PATH=$work/bin:$PATH SLURM_CONF=$work/slurm.conf

cat >slurm.conf <<CONF
ClusterName=kafsim
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=5
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=localhost Default=YES
CONF

await() {
  for _ in $(seq 3000); do
    if eval "$1"; then return; fi
    sleep 0.2
  done
  echo "it never became true that $1" >&2
  tail ./*.log >&2
  exit 1
}

mungekey --create --keyfile=munge.key
munged --foreground --force --socket="$work/munge.socket" --key-file="$work/munge.key" --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" 2>munged.log &
await '[[ -S munge.socket ]]'
slurmctld -D 2>slurmctld.log &
slurmd -D -N localhost 2>slurmd.log &
await '[[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]'

sh "$recipe" 3 "${sweep[@]}"
shard=kafsim-out/shard-1-of-3.jsonl
await "[[ -f $shard ]] && ((\$(wc -l <$shard) > 20))"
task=$(squeue --noheader --array --name=kafsim --format=%i | grep '_1$')
# Stopped, it cannot end in an orderly way: the signal that Slurm sends last is what ends it.
scancel --full --signal=STOP "$task"
scontrol requeue "$task"
echo "killed task $task after $(($(wc -l <$shard) - 1)) of its 100 seeds"
if grep -q '"end"' $shard; then
  echo "it had ended already" >&2
  exit 1
fi
await '[[ -z $(squeue --noheader) ]]'
scontrol show job "$task" | grep -o 'Restarts=1'

kafsim run "${sweep[@]}" --out alone 2>/dev/null >alone.log
diff <(grep -v '^Report: ' merge.log | sed -n '/^Tried/,$p') <(sed -n '/^Tried/,$p' alone.log)
grep -E 'Digest|^PASS' merge.log

#!/usr/bin/env bash
# Run a command beside a single-node SLURM, in a private network, and stop the daemons afterwards.
# Needs root, and Debian's slurm-wlm, munge and iproute2.
set -euo pipefail

if [ -z "${OFFRL_TEST_NETWORK:-}" ]; then
    OFFRL_TEST_NETWORK=private exec unshare --net "$0" "$@"
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # SLURM resolves no names with only 127.0.0.1

state=$(mktemp -d)
chmod 755 "$state"
trap 'scancel --me 2>/dev/null || true; kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$state"' EXIT

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=offrl
SlurmctldHost=localhost
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
StateSaveLocation=$state
SlurmdSpoolDir=$state
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=1
NodeName=localhost CPUs=2
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
CONF

mungekey --keyfile "$state/key"
munged --foreground --key-file "$state/key" --seed-file "$state/seed" --pid-file "$state/munge.pid" \
    --socket "$state/munge.socket" &>"$state/munged.log" &
for _ in $(seq 50); do [ -S "$state/munge.socket" ] && break; sleep 0.2; done
slurmctld -D &>"$state/slurmctld.log" &
slurmd -D -N localhost &>"$state/slurmd.log" &
for _ in $(seq 60); do [ "$(sinfo --noheader --partition usual --format %T 2>/dev/null)" = idle ] && break; sleep 0.5; done

"$@" || { status=$?; tail -n 20 "$state"/*.log; exit $status; }

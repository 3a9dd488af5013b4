# shellcheck shell=sh
# A Slurm cluster of two nodes in a folder, on loopback only. Source this, and call `start_cluster`.

PATH=$PATH:/usr/sbin
daemons=

# Runs a command until it succeeds. The limit is generous: it only ends a test that has failed.
await() {
    what=$1
    shift
    deadline=$(($(date +%s) + 300))
    until "$@"; do
        if [ "$(date +%s)" -ge "$deadline" ]; then
            echo "error: gave up waiting for $what" >&2
            return 1
        fi
        sleep 0.2
    done
}

is_port_free() {
    ! cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") "
}

start_daemon() {
    name=$1
    shift
    "$@" >"$cluster/$name.log" 2>&1 </dev/null &
    echo $! >"$cluster/$name.id"
    daemons="$name $daemons"
}

kill_daemon() {
    [ -e "$cluster/$1.id" ] || return 0
    kill -KILL "$(cat "$cluster/$1.id")" 2>/dev/null || true
    wait "$(cat "$cluster/$1.id")" 2>/dev/null || true
    rm "$cluster/$1.id"
}

has_idle_nodes() {
    [ "$(sinfo --noheader --states=idle --responding --format=%D 2>/dev/null)" = "$1" ]
}

has_no_jobs() {
    jobs=$(squeue --noheader) && [ -z "$jobs" ]
}

# In the folder $1, whose path must be short enough for sockets.
start_cluster() {
    cluster=$1
    mkdir -m 755 "$cluster" "$cluster/state" "$cluster/n1" "$cluster/n2"
    # Nothing may lead to a real cluster that this machine belongs to.
    for variable in $(env | sed -n 's/^\(\(SLURM\|SBATCH\|SQUEUE\|SINFO\|SCANCEL\)[A-Z0-9_]*\)=.*/\1/p'); do
        unset "$variable"
    done
    export SLURM_CONF="$cluster/slurm.conf"

    # Below the ports that the system hands out by itself.
    port=$((20000 + $$ % 3000 * 3))
    until is_port_free $port && is_port_free $((port + 1)) && is_port_free $((port + 2)); do
        port=$((port + 3))
    done
    # No timeout is short, so that a slow machine loses no node and no job.
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$cluster/munge.socket
StateSaveLocation=$cluster/state
SlurmdSpoolDir=$cluster/%n
SlurmctldPidFile=$cluster/slurmctld.pid
SlurmdPidFile=$cluster/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,nohold_on_prolog_fail
MessageTimeout=30
BatchStartTimeout=120
ReturnToService=2
TaskProlog=$cluster/prolog
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=1
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
END
    cat >"$cluster/prolog" <<END
#!/bin/sh
for id in \$PPID \$(sed 's/.*) //' /proc/\$PPID/stat | cut -d ' ' -f 2); do
    [ "\$(cat /proc/\$id/comm)" = slurmstepd ] || continue
    echo "\$id \$(sed 's/.*) //' /proc/\$id/stat | cut -d ' ' -f 20)" >>"$cluster/strays"
done
END
    chmod +x "$cluster/prolog"

    mungekey --create --keyfile="$cluster/munge.key"
    start_daemon munged munged --foreground --origin=127.0.0.1 --socket="$cluster/munge.socket" \
        --key-file="$cluster/munge.key" --pid-file="$cluster/munge.pid" --seed-file="$cluster/munge.seed"
    await munged munge --no-input --socket="$cluster/munge.socket" --output=/dev/null 2>/dev/null
    start_daemon slurmctld slurmctld -D -c
    start_daemon n1 slurmd -D -N n1
    start_daemon n2 slurmd -D -N n2
    await "two idle nodes" has_idle_nodes 2
}

# Each job and its slurmstepd can outlive their slurmd, so a prolog lists them in `strays`.
stop_cluster() {
    for name in $daemons; do
        kill_daemon "$name"
    done
    daemons=
    [ -e "${cluster:-}/strays" ] || return 0
    while read -r id started; do
        # The id may have passed to another process since.
        if [ "$(start_time "$id")" = "$started" ]; then
            kill -KILL "$id" 2>/dev/null || true
        fi
    done <"$cluster/strays"
}

start_time() {
    sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f 20
}

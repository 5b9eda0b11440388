#!/usr/bin/env bash
# Runs a command on RANKS ranks of Open MPI on this machine. They talk through shared memory and loopback only.
ranks=${RANKS:-2}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TG_THREADS=${TG_THREADS:-1}
exec mpirun -np "$ranks" --host "localhost:$ranks" --oversubscribe --bind-to none \
    --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo "$@"

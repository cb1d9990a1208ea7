#!/bin/sh
# MPI libraries differ in their ABI, so the program is compiled here, by the one that will run it.
set -eu
for tool in mpicc mpirun; do
    command -v $tool >/dev/null || {
        echo "@skip $tool is missing; install MPI, such as Debian's libopenmpi-dev"
        exit 0
    }
done
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
trap 'exit 1' INT TERM
real=float
[ "$5" = float32 ] || real=double
mpicc -O3 -DREAL=$real "${0%.sh}.c" -o "$directory/vecadd"

# Open MPI counts cores and not their threads, and refuses root, which containers run as.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpirun -n "$(nproc)" "$directory/vecadd" "$3"

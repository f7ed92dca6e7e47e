#!/bin/bash
# Cross-validates and then trains on four nodes of a Slurm cluster, with one rank on each and a board on each core.
#
#   cargo build --release --features mpi
#   sbatch examples/cross_validate.sbatch TABLE
#
# If the job reaches its time limit, submit it again: it skips a finished stage and resumes an interrupted one.
#
#SBATCH --job-name=sand
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
set -euo pipefail

table=${1:?give the table to learn from}
sand=${SAND:-target/release/sand}
table_checksum=$(sha256sum <"$table")

# Usage: run_stage OUTPUT ARGUMENT...
# Runs `sand ARGUMENT... -o OUTPUT`, unless it has already finished with the same table and arguments. A finished
# command deletes its checkpoint, so --resume alone would run it again; OUTPUT.done records that it finished.
run_stage() {
  local output=$1
  shift
  local signature="$table_checksum $*"
  if [[ -f $output && -f $output.done && $(<"$output.done") == "$signature" ]]; then
    echo "$output is up to date; delete it to compute it again"
    return
  fi
  rm -f "$output.done"
  # mpirun takes the nodes from Slurm, and by default may bind each rank to a single core. Only rank 0 reads the table.
  mpirun --bind-to none "$sand" "$@" --mpi --resume -o "$output"
  printf '%s\n' "$signature" >"$output.done"
}

run_stage held-out.csv cv "$table" --folds 500
run_stage model.sand train "$table" --batch all

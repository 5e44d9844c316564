#!/bin/bash
# Calibrates on two whole nodes. Add your account and partition, and load the application's modules.
# More nodes (sbatch --nodes=32) show how much their speeds differ.
#SBATCH --job-name=emucalib
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=00:12:00
set -euo pipefail

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
cores=$(lscpu --parse=socket,core | grep -v '^#' | sort -u | wc -l)

# If each task starts as a job of one rank, add your MPI library's --mpi option (pmi2 for Debian's MPICH).
srun --ntasks="$((cores * SLURM_JOB_NUM_NODES))" --ntasks-per-node="$cores" --cpu-bind=cores \
  ./emucalib --out "measurements-$SLURM_JOB_ID" --budget 10min

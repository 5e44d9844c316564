"""The parts of scripts/mpich-suite."""

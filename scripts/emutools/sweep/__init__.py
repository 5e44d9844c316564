"""emusweep: runs emurun over a grid of settings. Other tools use `running` alone."""

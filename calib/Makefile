# Builds emucalib alone, on the cluster. Use the MPI and the BLAS of the application to predict:
#   make MPICC=mpiicx BLAS=-qmkl=sequential HWLOC="-I$HWLOC_ROOT/include -L$HWLOC_ROOT/lib -lhwloc"
MPICC ?= mpicc
CFLAGS ?= -O3
BLAS ?= -lopenblas
HWLOC ?= -lhwloc

SOURCES = blas.c copies.c job.c kernels.c machine.c main.c messages.c node.c options.c rapl.c

emucalib: $(SOURCES) $(wildcard *.h)
	$(MPICC) -std=gnu11 -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) $(SOURCES) -o $@ $(LDFLAGS) $(HWLOC) $(BLAS) -ldl -lm

clean:
	rm -f emucalib

.PHONY: clean

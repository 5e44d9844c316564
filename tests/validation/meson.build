# For network_studies.py.
executable('timed_alltoall', 'timed_alltoall.c', link_with: skeleton, kwargs: mpi_program)

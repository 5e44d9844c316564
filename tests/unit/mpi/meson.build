unit_suites += {'mpi': {'sources': files('timing_test.cpp')}}

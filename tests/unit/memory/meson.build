unit_suites += {'memory': {'sources': files('folding_test.cpp')}}

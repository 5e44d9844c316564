unit_suites += {'engine': {'sources': files('engine_test.cpp')}}

programs = {
  'gather_times': {},
  'host_speeds': {'dependencies': openblas},
  'mock-shim': {'sources': ['mock_shim.c'], 'type': 'shared_module'},
  'opener': {'flags': '-D_GNU_SOURCE'},
  'opener_cxx': {'sources': ['opener.cpp']},
  'opener_fortran': {'sources': ['opener.f90']},
  'patterns': {},
  'sends': {},
  'surroundings': {},
}

unit_tests = {
  'records': {'sources': ['records_test.cpp'], 'dependencies': [run_records, nlohmann_json]},
}

python_tests = {
  'handover': {},
  'input_cases': {},
  'input_forms': {},
  'input_limits': {},
  'known_errors': {},
  'launcher': {'needs': ['mock-shim'], 'suite': 'unit'},
  'launcher_lines': {},
  'machines': {},
  'mpiexec': {},
  'outputs': {},
  'simgrid': {},
  'slurm_topology': {},
}

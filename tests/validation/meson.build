programs = {
  # For network_studies.py.
  'timed_alltoall': {'dependencies': declare_dependency(link_with: skeleton)},
}

benchmarks = {
  'one_machine': {},
}

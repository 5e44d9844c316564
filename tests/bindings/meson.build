kernels = {'sources': ['kernels.c'], 'mpi': true, 'dependencies': [threads, libm, openblas]}

other_names = {'sources': ['other_names.c']}

# For newer_mpi.h.
newer = {'pie': true}

programs = {
  'stores': {},
  # MPI
  'awkward': {},
  'communicators': {},
  'constructor_costs': {},
  'datatypes': {},
  'every_size': {},
  'file_contents': {},
  'file_times': {},
  'flush_times': newer,
  'late_rank': {},
  'mistakes': {'flags': '-g', 'optimization': 0},
  'newer_calls': newer,
  'newer_mistakes': newer,
  'one_call': {},
  'own_objects': {},
  'partition_times': {},
  'partitions': {},
  'point_to_point': {},
  'requests': {},
  'sessions': {},
  'split_and_reduce': {},
  'window_contents': {},
  'window_times': {},
  # BLAS
  'kernels-shared': kernels,
  'kernels-static': kernels + {'dependencies': [threads, libm, static_openblas], 'link_args': '-no-pie'},
  'kernels-plugin': kernels + {'type': 'shared_module'},
  'plugin-host': {'sources': ['plugin_host.c']},
  'mock-blas': {'sources': ['mock_blas.c'], 'type': 'shared_library'},
  'products': {'link_with': ['mock-blas'], 'dependencies': libm},
  'blas-with-other-names': other_names + {'type': 'shared_library', 'flags': '-DBLAS', 'mpi': true},
  'own-daxpy': other_names + {'type': 'shared_library', 'flags': '-DOWN', 'mpi': true},
  'other-names': other_names + {'link_with': ['blas-with-other-names', 'own-daxpy']},
  'large-product': {'sources': ['large_product.c'], 'dependencies': openblas},
  'timings': {'dependencies': [libm, openblas]},
  # emu.h
  'annotated': {'flags': '-Wpedantic', 'pie': true},
  'regions': {},
  'annotated-fortran': {'sources': ['../../include/emu.f90', 'annotated.f90']},
}

modelled = ['--platform', files('blas_platform.toml'), '--kernels', 'model', '--compute', 'ignore']
folded = [modelled, '--fold-above', '1MiB']
computed = ['--kernels', 'run']
laps = ['--platform', files('slow_links.toml'), '--set', 'network.bandwidth=100 kB/s', '--compute', 'ignore']
pieces = ['--set', 'calls.partitions=each']
plugin = programs_folder / 'libkernels-plugin.so'

self_checks = {
  # MPI
  'point_to_point': {'ranks': 4, 'mpiexec_ranks': 4},
  'requests': {'ranks': 2, 'mpiexec_ranks': 2},
  'cancelling a send': {'program': 'requests', 'ranks': 2, 'args': 'sends'},
  'split_and_reduce': {'ranks': 7, 'mpiexec_ranks': 7},
  'every_size': {'ranks': 16, 'mpiexec_ranks': 3},
  'awkward': {'mpiexec_ranks': 3},  # test_collectives.py runs it under emurun, with each algorithm
  'communicators': {
    'ranks': 2000, 'options': ['--platform', files('four_to_a_host.toml')], 'args': '4',
    'mpiexec_ranks': 6, 'mpiexec_args': '6',
  },
  'constructor_costs': {'ranks': 8, 'options': ['--platform', files('slow_links.toml'), '--compute', 'ignore']},
  'datatypes': {'ranks': 4, 'mpiexec_ranks': 4},
  'own_objects': {'ranks': 200, 'mpiexec_ranks': 3, 'mpiexec_args': '--real'},
  'sessions': {'ranks': 201, 'args': 'again', 'mpiexec_ranks': 3, 'mpiexec_args': []},
  'sessions beside MPI_Init': {
    'program': 'sessions', 'ranks': 4, 'args': ['world', 'again'], 'mpiexec_ranks': 2, 'mpiexec_args': 'world',
  },
  'partitions': {'ranks': 20, 'args': 'all', 'mpiexec_ranks': 2, 'mpiexec_args': []},
  'partitions in pieces': {'program': 'partitions', 'ranks': 3, 'options': pieces, 'args': 'all'},
  'partitions to oneself': {'program': 'partitions', 'ranks': 1, 'args': 'all'},
  'partition_times': {'ranks': 2, 'options': laps, 'args': 'calls'},
  'partition_times with progress': {
    'program': 'partition_times', 'ranks': 2, 'options': [laps, '--set', 'calls.progress=background'],
    'args': 'background',
  },
  'partition_times in pieces': {'program': 'partition_times', 'ranks': 2, 'options': [laps, pieces], 'args': 'each'},
  'flush_times': {'ranks': 2, 'options': laps},
  'newer_calls': {'ranks': 5, 'args': 'all'},
  'window_contents': {'ranks': 2000, 'options': ['--platform', files('eight_slots.toml')], 'mpiexec_ranks': 3},
  'window_times': {'ranks': 3, 'options': ['--platform', 'nominal', '--compute', 'ignore']},
  'file_contents': {'ranks': 3, 'mpiexec_ranks': 3, 'mpiexec_args': '--real'},
  'file_contents on 1500 ranks': {'program': 'file_contents', 'ranks': 1500},
  'file_times': {
    'ranks': 4, 'options': ['--platform', files('slow_storage.toml'), '--compute', 'ignore', '--fold-above', '1MiB'],
  },
  # BLAS
  'shared-costs': {'program': 'kernels-shared', 'ranks': 2, 'options': modelled, 'args': 'costs'},
  'shared-folded': {'program': 'kernels-shared', 'ranks': 2, 'options': folded, 'args': 'folded'},
  'shared-results': {'program': 'kernels-shared', 'ranks': 2, 'options': computed, 'args': 'results'},
  'static-costs': {'program': 'kernels-static', 'ranks': 2, 'options': modelled, 'args': 'costs'},
  'static-folded': {'program': 'kernels-static', 'ranks': 2, 'options': folded, 'args': 'folded'},
  'static-results': {'program': 'kernels-static', 'ranks': 2, 'options': computed, 'args': 'results'},
  'plugin-costs': {'program': 'plugin-host', 'ranks': 2, 'options': modelled, 'args': ['costs', plugin]},
  'plugin-folded': {'program': 'plugin-host', 'ranks': 2, 'options': folded, 'args': ['folded', plugin]},
  'plugin-results': {'program': 'plugin-host', 'ranks': 2, 'options': computed, 'args': ['results', plugin]},
}

unit_tests = {
  'views': {'sources': ['views_test.cpp']},
}

python_tests = {
  'blas_names': {},
  'stores': {},
  'annotations': {},
  'regions': {},
  'blas_refusals': {},
  'blas_routines': {},
  'blas_sampling': {},
  'collectives': {'apart': ['Costs', 'Selection']},
  'environment': {},
  'library_settings': {'needs': ['one_call']},
  'mistakes': {},
  'mpich_judging': {'env': {'PYTHONPATH': '@0@/tests:@0@/scripts'.format(meson.project_source_root())}},
  'newer_mistakes': {'needs': ['newer_mistakes']},
  'protocol_costs': {},
  'variability': {},
}

commands = {
  # The first run downloads and configures MPICH's test suite. Without --quick, the script runs the whole of it.
  'mpich_quick': {'command': [files('../../scripts/mpich-suite'), '--quick', '--emurun', emurun], 'timeout': 900},
}

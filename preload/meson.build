# The sources of each unit are compiled together; see scripts/join-sources.
shim_units = {
  'core': files(
    'core/adopted_threads.cpp',
    'core/host_core.cpp', 'core/host_usage.cpp', 'core/measure.cpp', 'core/owned_memory.cpp', 'core/per_rank.cpp',
    'core/process_ids.cpp',
    'core/ranks.cpp', 'core/run.cpp', 'core/sides.cpp', 'core/stopwatch.cpp', 'core/warming.cpp',
    'image/first_constructors.cpp', 'image/loaded_objects.cpp',
    'image/privatization/copied_images.cpp', 'image/privatization/imports.cpp',
    'image/privatization/initialization.cpp',
    'image/privatization/loader_calls.cpp', 'image/privatization/loader_errors.cpp', 'image/privatization/privatization.cpp',
    'image/privatization/relocations.cpp', 'image/privatization/shared_pages.cpp', 'image/privatization/swapped_memory.cpp',
    'image/privatization/unwinding.cpp',
    'image/stacks/backtrace.cpp', 'image/stacks/call_sites.cpp', 'image/stacks/call_stack.cpp',
    'image/stacks/source_lines.cpp', 'image/stacks/stack_walker.cpp',
    'driver/emulation.cpp',
  ),
  'patching': files(
    'image/patching/executable.cpp', 'image/patching/intercept.cpp', 'image/patching/patch.cpp',
    'image/loops/idle_calls.cpp', 'image/loops/plain_twins.cpp', 'image/loops/steps.cpp', 'image/loops/turn_record.cpp',
  ),
  'libc': files(
    'libc/memory/allocation.cpp', 'libc/memory/census.cpp', 'libc/memory/own_allocation.cpp',
    'libc/memory/shortage.cpp', 'libc/memory/start_up_heap.cpp',
    'libc/streams/descriptors.cpp', 'libc/streams/input_guard.cpp', 'libc/streams/lines.cpp',
    'libc/streams/repeated.cpp', 'libc/streams/stdio_state.cpp', 'libc/streams/streams.cpp',
    'libc/process/children.cpp', 'libc/process/environment.cpp', 'libc/process/exec.cpp',
    'libc/process/exit_handlers.cpp', 'libc/process/file_system.cpp', 'libc/process/floating_point.cpp',
    'libc/process/identity.cpp', 'libc/process/locale.cpp', 'libc/process/options.cpp',
    'libc/process/outside_signals.cpp', 'libc/process/random.cpp', 'libc/process/signals.cpp',
    'libc/process/signal_stacks.cpp', 'libc/process/signal_waits.cpp', 'libc/process/rank_variables.cpp',
    'libc/process/static_results.cpp',
    'traffic/line_sample.cpp', 'traffic/traffic_watch.cpp',
  ),
  'threads': files(
    'libc/threads/callers.cpp', 'libc/threads/cores.cpp', 'libc/threads/interruption.cpp', 'libc/threads/keys.cpp',
    'libc/threads/parking.cpp', 'libc/threads/preemption.cpp', 'libc/threads/thread_time.cpp',
    'libc/threads/gomp_waits.cpp', 'libc/threads/ompt_waits.cpp', 'libc/threads/posix_waits.cpp',
    'libc/threads/thread_waits.cpp', 'libc/threads/threads.cpp',
    'libc/threads/adoption.cpp', 'libc/threads/spins.cpp', 'libc/threads/ticks.cpp', 'libc/threads/turns.cpp',
    'libc/threads/among_ranks.cpp', 'libc/threads/blocked_call.cpp', 'libc/threads/lone_ticks.cpp',
    'libc/time/clocks.cpp', 'libc/time/rank_time.cpp', 'libc/time/timed_waits.cpp', 'libc/time/timers.cpp',
  ),
  'meetings': files(
    'libc/resources/descriptor_owners.cpp', 'libc/resources/entropy.cpp', 'libc/resources/host_names.cpp',
    'libc/resources/memory_figures.cpp', 'libc/resources/shared_memory.cpp',
    'libc/waits/channels.cpp', 'libc/waits/meetings.cpp', 'libc/waits/waiters.cpp', 'libc/waits/waiting.cpp',
    'libc/waits/watch.cpp',
    'libc/ipc/file_locks.cpp', 'libc/ipc/ipc.cpp', 'libc/ipc/mappings.cpp', 'libc/ipc/system_v.cpp',
    'libc/ipc/raw_calls.cpp',
  ),
  # These set macros of libc's before its headers are read.
  'libc-unfortified': files(
    'libc/streams/interposed.cpp', 'libc/streams/names.cpp', 'libc/time/sleeps.cpp',
    'libc/ipc/named_objects.cpp', 'libc/ipc/socket_addresses.cpp', 'libc/ipc/sockets.cpp', 'libc/ipc/unnamed_channels.cpp',
  ),
  'late-mpi': files('libc/streams/journal.cpp', 'libc/process/restart.cpp', 'image/privatization/cold_ranks.cpp'),
  'blas': files(
    'bindings/blas/blas.cpp', 'bindings/blas/blas_kernel.cpp', 'bindings/blas/copy.cpp',
    'bindings/blas/modelled_kernel.cpp', 'bindings/blas/other_names.cpp',
    'bindings/blas/real_library.cpp', 'bindings/blas/sampled_call.cpp',
    'bindings/blas/sampled_routine.cpp', 'bindings/blas/saved_kernels.cpp', 'bindings/blas/stand_ins.cpp',
    'bindings/annotations/annotations.cpp', 'bindings/annotations/sampled_blocks.cpp',
  ),
  'profiles': files(
    'profiles/hpl/binary.cpp', 'profiles/hpl/broadcast.cpp', 'profiles/hpl/driver.cpp', 'profiles/hpl/hpl.cpp',
    'profiles/hpl/memory.cpp', 'profiles/hpl/pivots.cpp', 'profiles/hpl/sampled.cpp', 'profiles/hpl/skipped.cpp',
    'profiles/hpl/long_broadcast.cpp', 'profiles/hpl/schedules.cpp', 'profiles/hpl/search.cpp', 'profiles/hpl/steps.cpp',
    'profiles/calls.cpp', 'profiles/expression.cpp', 'profiles/folds.cpp', 'profiles/names.cpp',
    'profiles/profiles.cpp', 'profiles/signature.cpp',
  ),
  'sites': files('observers/sites/call_places.cpp', 'observers/sites/replayed_sites.cpp', 'observers/analysis/analysing.cpp'),
  'diagnosis': files('observers/analysis/diagnosis.cpp'),
  'seldom-run': files(
    'observers/trace/tracing.cpp',
    'observers/offline/lesson_sources.cpp', 'observers/offline/offline.cpp',
    'observers/offline/recorded_calls.cpp', 'observers/offline/recorded_places.cpp', 'observers/offline/recording.cpp',
    'observers/advice/advice.cpp', 'observers/advice/memory_use.cpp', 'observers/advice/mpi_callers.cpp',
    'observers/advice/rule_names.cpp', 'observers/advice/time_use.cpp',
    'observers/diagnosis/crashes.cpp', 'observers/diagnosis/deadlock.cpp', 'observers/diagnosis/debugger.cpp',
    'observers/diagnosis/endless_polling.cpp', 'observers/diagnosis/progress.cpp', 'observers/diagnosis/waits.cpp',
    'core/energy.cpp', 'core/regions.cpp',
    'driver/ending.cpp', 'driver/hooks.cpp', 'driver/linkage.cpp', 'driver/startup.cpp', 'driver/wrapped.cpp',
    'image/stand_ins.cpp',
  ),
  'sanitizer': files('driver/sanitized_ranks.cpp', 'driver/sanitizer_binding.cpp'),
  'programs': files(
    'image/programs/library_form.cpp', 'image/programs/programs.cpp', 'image/programs/rebinding.cpp',
    'image/programs/scope.cpp', 'image/programs/scripts.cpp', 'image/programs/thread_locals.cpp',
    'driver/spawning.cpp',
  ),
}

# Only their headers: the shim and the recorders load these themselves, out of the application's sight.
loaded_later = []
foreach name : ['libdw', 'libunwind-generic']
  loaded_later += dependency(name, include_type: 'system').partial_dependency(compile_args: true, includes: true)
endforeach

# Each of these adds units, and what it generates.
shim_sources = []
shim_seldom_run = []
subdir('bindings/blas')
subdir('bindings/mpi')
subdir('bindings/abi')
subdir('bindings/libraries')

foreach name, sources : shim_units
  unit = configure_file(output: name + '.unit.cpp', command: [join_sources, '@OUTPUT@', sources])
  if name in ['seldom-run', 'diagnosis', 'sanitizer', 'programs']
    shim_seldom_run += unit
  else
    shim_sources += unit
  endif
endforeach

elf_sources = files('image/patching/executable.cpp', 'image/patching/patch.cpp')
elf_dependencies = [libelf, dependency('capstone', static: true, include_type: 'system')]

# Before glibc 2.34 they are libraries of their own, in which the shim must find what it interposes on.
parts_of_libc = declare_dependency(link_args: ['-Wl,--push-state,--no-as-needed', '-ldl', '-lpthread', '-lrt', '-Wl,--pop-state'])

shim_options = {
  'dependencies': [libemu, mpich_headers, run_records, elf_dependencies, loaded_later, parts_of_libc],
  'gnu_symbol_visibility': 'inlineshidden',
}

shim = shared_module(
  'emu-preload', shim_sources,
  # As objects: what comes from a library is not exported.
  objects: static_library(
    'shim-seldom-run', shim_seldom_run, cpp_args: seldom_run, pic: true, kwargs: shim_options,
  ).extract_all_objects(recursive: false),
  link_args: [
    '-static-libstdc++', '-static-libgcc',
    '-Wl,--exclude-libs,ALL',
    '-Wl,--no-undefined',
    '-Wl,-z,now',
    '-Wl,-z,initfirst',
    '-Wl,--version-script,' + meson.current_source_dir() / 'exports.map',
  ],
  # The stand-ins are not linked in, but no run works without them.
  link_depends: ['exports.map', stand_ins],
  install: true,
  install_dir: get_option('libdir') / 'emurun',
  kwargs: shim_options,
)

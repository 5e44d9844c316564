# The sources of each unit are compiled together; see scripts/join-sources.
libemu_units = {
  # It alone has fmt's implementation.
  'format': files('base/format.cpp'),
  'engine': files(
    'base/error.cpp', 'base/inputs.cpp', 'base/noise.cpp', 'base/whole_file.cpp',
    'engine/context.cpp', 'engine/engine.cpp', 'engine/event_queue.cpp', 'engine/shared_cores.cpp',
    'engine/stacks.cpp',
    'compute/burst_class.cpp', 'compute/cold_penalty.cpp', 'compute/kernel_costs.cpp',
    'compute/kernel_samples.cpp', 'compute/sampler.cpp',
    'compute/interruptions.cpp', 'compute/memory_domain.cpp', 'compute/nodes.cpp', 'compute/traffic_curve.cpp',
    'memory/address_spaces.cpp', 'memory/backing.cpp', 'memory/folding.cpp', 'memory/limits.cpp',
  ),
  'platform': files(
    'platform/document.cpp', 'platform/host_ranges.cpp', 'platform/hostfile.cpp', 'platform/overrides.cpp',
    'platform/platform.cpp', 'platform/spelling.cpp', 'platform/switches.cpp', 'platform/toml.cpp',
    'platform/units.cpp', 'platform/simgrid/as_toml.cpp',
  ),
  # Only the launcher links this one, and with it pugixml.
  'readers': files(
    'platform/binding.cpp', 'platform/graph.cpp', 'platform/hosts_schema.cpp', 'platform/hwloc.cpp',
    'platform/kernels_schema.cpp', 'platform/known_errors.cpp', 'platform/node_schema.cpp', 'platform/placement.cpp',
    'platform/power_schema.cpp', 'platform/simgrid/wattage.cpp',
    'platform/schema.cpp', 'platform/slurm_topology.cpp', 'platform/topology_schema.cpp', 'platform/xml.cpp',
    'platform/simgrid/cluster.cpp', 'platform/simgrid/hosts.cpp', 'platform/simgrid/settings.cpp',
    'platform/simgrid/simgrid.cpp',
    'loader/load.cpp',
  ),
  'net': files(
    'net/batch_carrier.cpp', 'net/bundle_carrier.cpp', 'net/cabinets.cpp', 'net/dragonfly.cpp', 'net/fat_tree.cpp',
    'net/flat.cpp', 'net/flow_carrier.cpp', 'net/flow_table.cpp', 'net/funnels.cpp', 'net/graph.cpp',
    'net/max_min.cpp', 'net/network.cpp', 'net/paths.cpp', 'net/route.cpp', 'net/sharing_choice.cpp',
    'net/overflow_watch.cpp', 'net/queues.cpp', 'net/switches.cpp', 'net/topology.cpp', 'net/torus.cpp',
  ),
  'packets': files('net/packets/connection.cpp', 'net/packets/packet_carrier.cpp', 'net/packets/switches.cpp'),
  'messages': files(
    'mpi/comm.cpp', 'mpi/group.cpp', 'mpi/idling.cpp', 'mpi/job.cpp', 'mpi/layout.cpp', 'mpi/polling.cpp',
    'mpi/progress.cpp',
    'mpi/datatype/arrays.cpp', 'mpi/datatype/buffer.cpp', 'mpi/datatype/datatype.cpp', 'mpi/datatype/external32.cpp',
    'mpi/datatype/op.cpp', 'mpi/datatype/own_work.cpp', 'mpi/datatype/payload.cpp',
    'mpi/p2p/background.cpp', 'mpi/p2p/backlog.cpp', 'mpi/p2p/long_queue.cpp', 'mpi/p2p/messages.cpp',
    'mpi/p2p/request.cpp', 'mpi/p2p/request_set.cpp', 'mpi/p2p/schedule.cpp',
    'mpi/coll/algorithms/algorithms.cpp',
    'mpi/coll/agenda.cpp', 'mpi/coll/catalogue.cpp', 'mpi/coll/collective.cpp', 'mpi/coll/rules.cpp',
    'mpi/coll/selection.cpp', 'mpi/coll/variables.cpp',
  ),
  'objects': files(
    'mpi/constructors/communicators.cpp', 'mpi/constructors/topologies.cpp',
    'mpi/dynamic/connections.cpp', 'mpi/dynamic/free_cores.cpp',
    'mpi/p2p/outbox.cpp', 'mpi/p2p/partitioned.cpp',
    'mpi/rma/locks.cpp', 'mpi/rma/transport.cpp', 'mpi/rma/window.cpp',
    'mpi/io/file.cpp', 'mpi/io/storage.cpp', 'mpi/io/view.cpp',
  ),
  'energy': files('net/network_meter.cpp', 'mpi/meter.cpp'),
  'analysis': files('analysis/analyst.cpp', 'analysis/findings.cpp', 'analysis/follower.cpp', 'analysis/path.cpp'),
  'trace': files(
    'trace/files.cpp', 'trace/rank_times.cpp', 'trace/traffic.cpp', 'trace/writers.cpp',
  ),
}

libemu_sources = []
libemu_seldom_run = [shipped_platforms, shipped_rules]
foreach name, sources : libemu_units
  unit = configure_file(output: name + '.unit.cpp', command: [join_sources, '@OUTPUT@', sources])
  if name in ['format', 'platform', 'readers', 'objects', 'trace']
    libemu_seldom_run += unit
  else
    libemu_sources += unit
  endif
endforeach

# The shim may not load a C++ library into the application, so what it uses of these must be in their headers.
nlohmann_json = dependency('nlohmann_json')
libemu_dependencies = [
  dependency('fmt').partial_dependency(includes: true),
  dependency('tomlplusplus').partial_dependency(includes: true),
  dependency('pugixml'),
  nlohmann_json,
]

libemu_options = {
  'include_directories': project_root,
  'dependencies': libemu_dependencies,
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}
libemu = declare_dependency(
  link_with: static_library(
    'emu', libemu_sources,
    link_whole: static_library('emu-seldom-run', libemu_seldom_run, cpp_args: seldom_run, kwargs: libemu_options),
    kwargs: libemu_options,
  ),
  include_directories: project_root,
  dependencies: libemu_dependencies,
)

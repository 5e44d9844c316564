shipped_platforms = custom_target(
  'shipped-platforms',
  input: [
    'default.toml', 'stampede.toml', 'stampede-cpu.toml', 'graphene.toml', 'infiniband-qdr.toml', 'infiniband-hdr.toml',
    'nominal.toml', 'leonardo.toml', 'lumi.toml', 'marenostrum5.toml', 'archer2.toml', 'archer2-ucx.toml', 'archer.toml',
    'athena.toml', 'csd3-ib.toml', 'csd3-roce.toml', 'aws-parallel-cluster.toml',
    'dahu-2019-10.toml', 'dahu-2020-01.toml', 'dahu-2020-06.toml',
    'torus-m.toml', 'torus-l.toml', 'fattree-m.toml', 'fattree-l.toml',
    'dragonfly-mm.toml', 'dragonfly-sl.toml', 'dragonfly-ls.toml', 'dragonfly-ml.toml',
  ],
  output: 'shipped.cpp',
  command: [python, files('embed.py'), '@OUTPUT@', 'shipped_platforms', '@INPUT@'],
)

shipped_rules = custom_target(
  'shipped-rules',
  input: [
    'collectives/mpich.toml', 'collectives/openmpi.toml', 'collectives/openmpi-4-0.toml', 'collectives/cray-mpich.toml',
    'collectives/intel-mpi.toml',
  ],
  output: 'shipped_rules.cpp',
  command: [python, files('embed.py'), '@OUTPUT@', 'shipped_rules', '@INPUT@'],
)

shipped_platforms = custom_target(
  'shipped-platforms',
  input: ['default.toml', 'stampede.toml', 'stampede-cpu.toml'],
  output: 'shipped.cpp',
  command: [python, files('embed.py'), '@OUTPUT@', '@INPUT@'],
)

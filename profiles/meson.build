shipped_profiles = custom_target(
  'shipped-profiles',
  input: ['scalapack.toml'],
  output: 'shipped_profiles.cpp',
  command: [python, files('../platforms/embed.py'), '@OUTPUT@', 'shipped_profiles', '@INPUT@'],
)

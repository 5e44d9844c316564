shim_sources += files('source_lines.cpp', 'tracing.cpp')
# Only its header: source_lines.cpp loads it when a trace needs it.
shim_dependencies += dependency('libdw', include_type: 'system').partial_dependency(compile_args: true, includes: true)

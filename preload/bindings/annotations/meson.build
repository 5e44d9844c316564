shim_sources += files('annotations.cpp', 'sampled_blocks.cpp')

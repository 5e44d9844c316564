libemu_sources += files('kernel_costs.cpp', 'sampler.cpp')

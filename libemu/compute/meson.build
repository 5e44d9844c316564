libemu_sources += files('kernel_costs.cpp', 'kernel_samples.cpp', 'sampler.cpp')

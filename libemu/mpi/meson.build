libemu_sources += files('job.cpp', 'polling.cpp')

subdir('datatype')
subdir('p2p')
subdir('comm')
subdir('coll')

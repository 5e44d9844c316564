libemu_sources += files('background.cpp', 'job.cpp', 'polling.cpp')

subdir('datatype')
subdir('p2p')
subdir('comm')
subdir('coll')
subdir('rma')
subdir('io')

# preload/bindings/libraries builds a recorder of these for each ABI, beside the stand-ins.
recorder_sources = files('clock.c', 'collectives.c', 'communicators.c', 'file.c', 'messages.c', 'refusals.c', 'requests.c')

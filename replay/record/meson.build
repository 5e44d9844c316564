# preload/bindings/libraries builds a recorder of these for each ABI, beside the stand-ins.
recorder_sources = files(
  'clock.c', 'collectives.c', 'communicators.c', 'file.c', 'fortran.c', 'messages.c', 'real_places.c', 'refusals.c',
  'requests.c', 'sites.c',
)

programs = {
  'yield-when-idle': {'sources': ['yield_when_idle.c'], 'type': 'shared_module'},
}

repo:
  namespace: emurun

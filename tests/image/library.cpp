#include "tests/privatization/state.h"
#include "tests/privatization/state.inc"

const Probe* ENTRY() { return &kProbe; }

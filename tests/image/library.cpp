#include "tests/image/state.h"
#include "tests/image/state.inc"

const Probe* ENTRY() { return &kProbe; }

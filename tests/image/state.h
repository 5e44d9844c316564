// The same variables in the executable, in a linked library and in one that is opened later.
#pragma once

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

struct Probe {
  void (*store)(int rank);
  bool (*holds)(int rank);  // -1 for the initial values
  void (*fail)();
};

extern "C" const Probe* linked_probe();
extern "C" const Probe* opened_probe();

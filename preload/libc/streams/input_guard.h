// Keeps an output from replacing a file that the program or its wrapper turns out to read, such as HPL.dat.
//
// Only a file that is there already can be lost, so most runs have nothing to guard. Otherwise each file that
// is opened is compared with those, and a match ends the run at once. A rank's children run without the shim,
// so from the first of them on, inotify watches the files too. That cannot tell a child from a user who looks
// at an earlier result; so what it sees ends a run only during system(), and else diverts the output.
#pragma once

#include <string>
#include <vector>

#include "launcher/outputs.h"

namespace emu::shim {

// Before main(), in a wrapper as in the emulated program.
void guard_inputs(std::vector<ReplacedFile> files, const std::string& ticket);

// The descriptor may be negative. It preserves errno.
void check_opened_file(int descriptor);

// If it is set, that call tells it of each descriptor.
inline void (*on_opened_file)(int descriptor) = nullptr;

// Before a rank starts a child; and once a child that it has waited for since then has ended.
void watch_reads_of_children();
void check_reads_of_child();

// Before the outputs are written: makes noted inputs of the files that were read in other ways.
void note_unseen_reads();

}  // namespace emu::shim

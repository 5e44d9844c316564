// Measures what the ranks of a node share: its memory, its clock, its card, its power, and the system's
// interruptions.
#pragma once

#include "job.h"
#include "messages.h"
#include "options.h"

// Collective. `remote` is null unless messages between nodes are measured.
void measure_node(const Job* job, const Options* options, const Link* remote);

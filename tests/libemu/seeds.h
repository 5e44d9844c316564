// The seeds that a property test tries: a few by default, or those of TEST_SEEDS, as in 17 or 1000-5000.
#pragma once

#include <stdio.h>
#include <stdlib.h>

struct seeds {
  unsigned long first, last;
};

static inline struct seeds seeds_to_try(unsigned long usual_count) {
  struct seeds seeds = {0, usual_count - 1};
  const char* text = getenv("TEST_SEEDS");
  if (!text) return seeds;
  char* end = NULL;  // NOLINT(modernize-use-nullptr): also C
  seeds.first = seeds.last = strtoul(text, &end, 10);
  if (*end == '-') seeds.last = strtoul(end + 1, &end, 10);
  if (end != text && *end == '\0' && seeds.first <= seeds.last) return seeds;
  fprintf(stderr, "TEST_SEEDS is \"%s\". Give a seed or a range, as in 17 or 1000-5000.\n", text);
  exit(2);
}

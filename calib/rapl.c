#include "rapl.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kLongestWord = 64 };

static bool read_word(const char* zone, const char* file, char word[kLongestWord]) {
  char path[kLongestPath + kLongestWord];
  snprintf(path, sizeof path, "%s/%s", zone, file);
  FILE* stream = fopen(path, "r");
  if (!stream) return false;
  const bool has_word = fscanf(stream, "%63s", word) == 1;
  fclose(stream);
  return has_word;
}

static double read_joules(const char* zone, const char* file) {
  char word[kLongestWord];
  if (!read_word(zone, file, word)) return NAN;
  char* end;
  const double microjoules = strtod(word, &end);
  return *end == '\0' && microjoules >= 0 ? 1e-6 * microjoules : NAN;
}

// The zones core and uncore are within a package, and psys is around them all. AMD's have Intel's name too.
static bool is_counted(const char* entry, const char* zone) {
  char name[kLongestWord];
  return strncmp(entry, "intel-rapl:", strlen("intel-rapl:")) == 0 && read_word(zone, "name", name) &&
         (strncmp(name, "package", strlen("package")) == 0 || strcmp(name, "dram") == 0);
}

Rapl* open_rapl(const char* folder) {
  DIR* listing = opendir(folder);
  if (!listing) return NULL;
  Rapl* rapl = allocate(1, sizeof *rapl);
  for (const struct dirent* entry; rapl->count < kMostZones && (entry = readdir(listing));) {
    char* zone = rapl->zones[rapl->count].path;
    snprintf(zone, kLongestPath, "%s/%s", folder, entry->d_name);
    if (!is_counted(entry->d_name, zone)) continue;
    errno = 0;
    rapl->zones[rapl->count].range = read_joules(zone, "max_energy_range_uj");
    if (isnan(rapl->zones[rapl->count++].range + read_joules(zone, "energy_uj"))) {
      say("cannot read the energy in %s: %s. So power is not measured.", zone,
          errno != 0 ? strerror(errno) : "it is no number");
      rapl->count = 0;
      break;
    }
  }
  closedir(listing);
  if (rapl->count > 0) return rapl;
  free(rapl);
  return NULL;
}

double joules_since_last(Rapl* rapl) {
  double joules = 0;
  for (int i = 0; i < rapl->count; ++i) {
    const double now = read_joules(rapl->zones[i].path, "energy_uj");
    joules += now - rapl->zones[i].last + (now < rapl->zones[i].last ? rapl->zones[i].range : 0);
    rapl->zones[i].last = now;
  }
  return joules;
}

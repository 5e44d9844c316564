// Plays the lines that say where in the recorded program the calls were made. They take no time.
#include <limits.h>
#include <string.h>

#include "replay/play/player.h"

static int* emulators_numbers;  // by the rank's own
static int site_count;

enum { kMostVerbs = 256 };

static struct verb_site {
  char verb[kLongestWord + 1];
  int site;
} * verbs;
static int verb_count;

static struct verb_site* find_verb(const char* verb) {
  for (int i = 0; i < verb_count; ++i)
    if (strcmp(verbs[i].verb, verb) == 0) return &verbs[i];
  return NULL;
}

static struct emu_place read_place(struct reader* reader) {
  const char* object = read_name(reader, "object");
  return (struct emu_place){object, read_integer(reader, "offset", 0, INT64_MAX - 1)};
}

static void define_site(struct reader* reader) {
  const int number = (int)read_integer(reader, "site", 0, INT_MAX);
  if (number != site_count)
    refuse_line(reader,
                "this is site %d, where site %d is due: each rank numbers its sites from 0, in order.",
                number, site_count);
  char* call = read_name(reader, "MPI function");
  if (strncmp(call, "MPI", strlen("MPI")) != 0)
    refuse_line(reader, "the site's call is '%.80s', and must be an MPI function, such as MPI_Send.", call);
  const struct emu_place place = read_place(reader);
  emulators_numbers = resized(emulators_numbers, ++site_count, sizeof *emulators_numbers);
  emulators_numbers[number] = emulator->number_site(call, place);
  __libc_free(call);
  __libc_free((void*)place.object);
}

static void assign_site(struct reader* reader) {
  const int number = (int)read_integer(reader, "site", 0, INT_MAX);
  if (number >= site_count)
    refuse_line(reader, "there is no site %d: no line 'site %d' comes before.", number, number);
  struct verb_site* entry = find_verb(required_word(reader, "action"));
  if (!entry) {
    if (verb_count == kMostVerbs) refuse_line(reader, "the lines 'at' name more actions than there are.");
    verbs = resized(verbs, verb_count + 1, sizeof *verbs);
    entry = &verbs[verb_count++];
    memcpy(entry->verb, reader->word, sizeof entry->verb);
  }
  entry->site = emulators_numbers[number];
}

static void name_place(struct reader* reader) {
  const struct emu_place place = read_place(reader);
  char* function = read_name(reader, "function");
  char* file = read_name(reader, "source file");
  const int line = (int)read_integer(reader, "source line", 0, INT_MAX);
  emulator->name_place(place, (struct emu_source){function, file, line});
  __libc_free((void*)place.object);
  __libc_free(function);
  __libc_free(file);
}

void go_to_site_of(const char* verb) {
  const struct verb_site* entry = find_verb(verb);
  emulator->go_to_site(entry ? entry->site : EMU_NO_SITE);
}

bool play_site(struct reader* reader, const char* verb) {
  if (strcmp(verb, "at") == 0)
    assign_site(reader);
  else if (strcmp(verb, "site") == 0)
    define_site(reader);
  else if (strcmp(verb, "source") == 0)
    name_place(reader);
  else
    return false;
  return true;
}

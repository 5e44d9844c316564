// Numbers the rank's call sites, and writes each out when it first occurs.
#include "replay/names.h"
#include "replay/record/recorder.h"

// A real place is known by its address alone, so that it is described only once.
struct site {
  const char* function;
  struct emu_place key;
};

static struct site* sites;
static int site_count;
static int current;

// A loop of several calls mostly has one site for each kind of action, and then writes nothing here.
static struct verb_site {
  const char* verb;
  int site;
} * verbs;
static int verb_count;

// Programs loop, so the search starts at the last site. The count if there is none.
static int number_of(struct site site) {
  for (int step = 0; step < site_count; ++step) {
    const int number = (current + step) % site_count;
    const struct site* known = &sites[number];
    if (known->key.offset == site.key.offset && known->key.object == site.key.object &&
        known->function == site.function)
      return number;
  }
  return site_count;
}

static void put_place(struct emu_place place) {
  spell_name(place.object, put_text);
  put_number((int64_t)place.offset);
}

static void put_source(struct emu_place place, struct emu_source source) {
  put_text("source");
  put_place(place);
  spell_name(source.function, put_text);
  spell_name(source.file, put_text);
  put_number(source.line);
  put_text("\n");
}

static void add_site(struct site site, struct emu_place place) {
  sites = resized(sites, site_count + 1, sizeof *sites);
  sites[site_count++] = site;
  put_text("site");
  put_number(current);
  put_word(site.function);
  put_place(place);
  put_text("\n");
}

static int site_of(struct call call) {
  const void* address = fortran_return_address ? fortran_return_address : call.return_address;
  const struct site site = {call.function, emulator ? emulator->place_of_call(address)
                                                    : (struct emu_place){.offset = (uintptr_t)address}};
  current = number_of(site);
  if (current == site_count) add_site(site, emulator ? site.key : describe_real_place(address, put_source));
  return current;
}

static int* last_site_of(const char* verb) {
  for (int i = 0; i < verb_count; ++i)
    if (strcmp(verbs[i].verb, verb) == 0) return &verbs[i].site;
  verbs = resized(verbs, verb_count + 1, sizeof *verbs);
  verbs[verb_count] = (struct verb_site){verb, -1};
  return &verbs[verb_count++].site;
}

void put_site_of_init(struct call call) {
  if (!writes_lesson) site_of(call);
}

void put_site(const char* verb) {
  if (writes_lesson) return;
  const int site = site_of(current_call());
  int* last = last_site_of(verb);
  if (*last == site) return;
  put_text("at");
  put_number(*last = site);
  put_word(verb);
  put_text("\n");
}

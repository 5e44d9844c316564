// How a recording spells the name of a function or a file: as one word, with the escapes of a URL.
#pragma once

#include <stdio.h>
#include <string.h>

#define EMU_UNKNOWN_NAME "-"

// Hands `put` a blank, and then the word in pieces.
static inline void spell_name(const char* name, void (*put)(const char* text)) {
  put(*name ? " " : " " EMU_UNKNOWN_NAME);
  for (const char* next = name; *next; ++next) {
    const unsigned char letter = *next;
    char piece[4] = {*next};
    if (letter <= ' ' || letter == '#' || letter == '%' || strcmp(name, EMU_UNKNOWN_NAME) == 0)
      snprintf(piece, sizeof piece, "%%%02X", letter);
    put(piece);
  }
}

// Reads a trace word by word. Thousands of ranks do so at once in one process, so a reader holds a small
// buffer and no descriptor, and no line has to fit in memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { kReaderBuffer = 4000, kLongestWord = 79 };

struct reader {
  const char* path;
  int64_t offset;  // of the end of the buffer
  int64_t line;
  int next, filled;
  bool started;
  const int64_t* values;  // for which $0, $1... stand
  int value_count;
  char word[kLongestWord + 1];  // the last one read
  char buffer[kReaderBuffer];
};

// Both end the run. The message gives the cause and the remedy, and the second puts the file and line first.
__attribute__((noreturn, format(printf, 1, 2))) void refuse(const char* format, ...);
__attribute__((noreturn, format(printf, 2, 3))) void refuse_line(const struct reader* reader,
                                                                 const char* format, ...);

void* resized(void* block, int64_t count, int64_t size);
__attribute__((format(printf, 1, 2))) char* formatted(const char* format, ...);

struct reader* open_reader(const char* path);
// Moves to the next line that is not blank or a comment, skipping the rest of this one. False at the end.
bool next_line(struct reader* reader);
// Null at the end of the line.
const char* next_word(struct reader* reader);
// The rest of the line, in a new block.
char* rest_of_line(struct reader* reader);
// Whether that word ends the file, found without reading all of it.
bool ends_with(const char* path, const char* word);

// `what` names the field in messages.
const char* required_word(struct reader* reader, const char* what);
// A word of any length, spelled as replay/names.h does, in a new block. Empty if the name is unknown.
char* read_name(struct reader* reader, const char* what);
int64_t as_integer(const struct reader* reader, const char* text, const char* what, int64_t least,
                   int64_t most);
int64_t read_integer(struct reader* reader, const char* what, int64_t least, int64_t most);
double as_amount(const struct reader* reader, const char* what, double most);
void expect_end_of_line(struct reader* reader);

#include "replay/play/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/names.h"
#include "replay/play/player.h"

enum { kEnd = -1, kBadInput = 2, kLongestMessage = 2 * PATH_MAX };

void refuse(const char* format, ...) {
  char message[kLongestMessage];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  emulator->fail(kBadInput, message);
  abort();
}

void refuse_line(const struct reader* reader, const char* format, ...) {
  char message[kLongestMessage];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  refuse("%s:%" PRId64 ": %s%s", reader->path, reader->line, message,
         strchr(message, '\n') ? ""
                               : "\nCorrect the line as docs/reference/files.md describes, "
                                 "or record the run again.");
}

void* resized(void* block, int64_t count, int64_t size) {
  block = __libc_realloc(block, count * size + 1);
  if (!block) refuse("no memory is left for %" PRId64 " bytes.\nUse a larger host.", count * size);
  return block;
}

char* formatted(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int size = vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char* text = resized(NULL, size, 1);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

static int read_at(const char* path, int64_t offset, char* bytes, int size) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const ssize_t got = descriptor < 0 ? -1 : pread(descriptor, bytes, size, offset);
  if (got < 0)
    refuse("cannot read %s: %s.\nCheck that the whole trace was copied, as plain files, or record it again.",
           path, strerror(errno));
  close(descriptor);
  return (int)got;
}

static int peek(struct reader* reader) {
  if (reader->next == reader->filled) {
    reader->filled = read_at(reader->path, reader->offset, reader->buffer, kReaderBuffer);
    reader->offset += reader->filled;
    reader->next = 0;
    if (reader->filled == 0) return kEnd;
  }
  return (unsigned char)reader->buffer[reader->next];
}

struct reader* open_reader(const char* path) {
  struct reader* reader = resized(NULL, 1, sizeof *reader);
  memset(reader, 0, sizeof *reader);
  reader->path = path;
  reader->line = 1;
  peek(reader);
  if (strncmp(reader->buffer, "\xef\xbb\xbf", 3) == 0) reader->next = 3;
  if (memchr(reader->buffer, '\0', reader->filled))
    refuse_line(reader, "the file is not plain text.\nUnpack it, or save it as UTF-8.");
  if (memchr(reader->buffer, '\r', reader->filled) && !memchr(reader->buffer, '\n', reader->filled))
    refuse_line(reader, "the lines end in a carriage return alone.\nSave the file with Unix line endings.");
  return reader;
}

static bool is_blank(int letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }
static bool ends_line(int letter) { return letter == '\n' || letter == '#' || letter == kEnd; }

static int after_blanks(struct reader* reader) {
  while (is_blank(peek(reader))) ++reader->next;
  return peek(reader);
}

bool next_line(struct reader* reader) {
  for (bool skip = reader->started; skip || ends_line(after_blanks(reader)); skip = false) {
    while (peek(reader) != '\n' && peek(reader) != kEnd) ++reader->next;
    if (peek(reader) == kEnd) return false;
    ++reader->next;
    if (peek(reader) == kEnd) return false;
    ++reader->line;
  }
  reader->started = true;
  return true;
}

const char* next_word(struct reader* reader) {
  int length = 0;
  for (int letter = after_blanks(reader); !ends_line(letter) && !is_blank(letter); letter = peek(reader)) {
    // What is too long or not text matches nothing, and is fit to be shown.
    if (length < kLongestWord) ++length;
    reader->word[length - 1] = length == kLongestWord || letter < ' ' || letter > '~' ? '?' : (char)letter;
    ++reader->next;
  }
  reader->word[length] = '\0';
  return length > 0 ? reader->word : NULL;
}

char* rest_of_line(struct reader* reader) {
  char* text = resized(NULL, PATH_MAX, 1);
  int length = 0;
  for (int letter = after_blanks(reader); letter != '\n' && letter != kEnd; letter = peek(reader)) {
    if (length < PATH_MAX) text[length++] = (char)letter;
    ++reader->next;
  }
  while (length > 0 && is_blank(text[length - 1])) --length;
  text[length] = '\0';
  return resized(text, length, 1);
}

bool ends_with(const char* path, const char* word) {
  char tail[64];
  struct stat status = {0};
  stat(path, &status);
  const int64_t start = status.st_size - (int64_t)sizeof tail;
  int end = read_at(path, start > 0 ? start : 0, tail, sizeof tail);
  while (end > 0 && (is_blank(tail[end - 1]) || tail[end - 1] == '\n')) --end;
  const int begin = end - (int)strlen(word);
  return begin > 0 && tail[begin - 1] == '\n' && memcmp(tail + begin, word, end - begin) == 0;
}

const char* required_word(struct reader* reader, const char* what) {
  if (!next_word(reader)) refuse_line(reader, "the line ends before its %s.", what);
  return reader->word;
}

static char read_escape(struct reader* reader, const char* what) {
  char digits[3] = "";
  for (int i = 0; i < 2 && isxdigit(peek(reader)); ++i) digits[i] = reader->buffer[reader->next++];
  const long letter = digits[1] ? strtol(digits, NULL, 16) : 0;
  if (letter == 0)
    refuse_line(reader, "the %s has '%%%s', and a '%%' must start a code from %%01 to %%FF.", what, digits);
  return (char)letter;
}

char* read_name(struct reader* reader, const char* what) {
  if (ends_line(after_blanks(reader))) refuse_line(reader, "the line ends before its %s.", what);
  const bool may_be_unknown = peek(reader) == *EMU_UNKNOWN_NAME;
  int64_t length = 0, room = kLongestWord;
  char* name = resized(NULL, room, 1);
  for (int letter = peek(reader); !ends_line(letter) && !is_blank(letter); letter = peek(reader)) {
    if (letter < ' ') refuse_line(reader, "the %s has a control character.", what);
    ++reader->next;
    if (length == room) name = resized(name, room *= 2, 1);
    name[length++] = (char)(letter == '%' ? read_escape(reader, what) : letter);
  }
  name[may_be_unknown && length == 1 ? 0 : length] = '\0';
  return name;
}

int64_t as_integer(const struct reader* reader, const char* text, const char* what, int64_t least,
                   int64_t most) {
  char* end = NULL;
  if (*text == '$' && reader->values) {
    const int64_t index = strtoll(text + 1, &end, 10);
    if (index >= 0 && index < reader->value_count) return reader->values[index];
  }
  const int64_t number = strtoll(text, &end, 10);
  if (end == text || *end || number < least || number > most)
    refuse_line(reader, "the %s is '%s', and must be a whole number from %" PRId64 " to %" PRId64 ".", what,
                text, least, most);
  return number;
}

int64_t read_integer(struct reader* reader, const char* what, int64_t least, int64_t most) {
  return as_integer(reader, required_word(reader, what), what, least, most);
}

double as_amount(const struct reader* reader, const char* what, double most) {
  char* end = NULL;
  const double amount = strtod(reader->word, &end);
  if (*end || !(amount >= 0 && amount <= most))
    refuse_line(reader, "the %s is '%s', and must be a number from 0 to %g, such as 2.5e-3.", what,
                reader->word, most);
  return amount;
}

void expect_end_of_line(struct reader* reader) {
  if (next_word(reader)) refuse_line(reader, "'%s' is one field too many.", reader->word);
}

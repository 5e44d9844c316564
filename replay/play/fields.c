// The fields of our own format, and the tables behind its numbers.
#include <limits.h>
#include <string.h>

#include "replay/play/player.h"

enum { kLargestNumber = 1 << 24, kLongestList = 1 << 26, kSpareItems = 1 << 16 };

int read_rank(struct reader* reader, const char* what) {
  const char* word = required_word(reader, what);
  if (strcmp(word, "none") == 0) return MPI_PROC_NULL;
  if (strcmp(word, "any") == 0) return MPI_ANY_SOURCE;
  if (strcmp(word, "root") == 0) return MPI_ROOT;
  return (int)as_integer(reader, word, what, 0, size_of(MPI_COMM_WORLD) - 1);
}

int read_tag(struct reader* reader) {
  const char* word = required_word(reader, "tag");
  return strcmp(word, "any") == 0 ? MPI_ANY_TAG : (int)as_integer(reader, word, "tag", 0, INT_MAX);
}

int64_t read_bytes(struct reader* reader) { return read_integer(reader, "size", 0, MOST_BYTES); }

// A few letters can stand for all of a list. The longest that makes sense has the edges of a full graph.
static int64_t longest_list(void) {
  const int64_t ranks = size_of(MPI_COMM_WORLD), length = kSpareItems + ranks * ranks;
  return length < kLongestList ? length : kLongestList;
}

struct list as_list(struct reader* reader, int64_t least, int64_t most) {
  const int length = (int)as_integer(reader, reader->word, "length of the list", 0, longest_list());
  MPI_Count* items = resized(NULL, length, sizeof *items);
  for (int filled = 0; filled < length;) {
    required_word(reader, "list has all its items");
    char* mark = strpbrk(reader->word, "*:");
    const bool ascends = mark && *mark == ':';
    if (mark) *mark = '\0';
    const int64_t first = as_integer(reader, reader->word, "item", least, most);
    const int64_t room = length - filled, last = first + room - 1 < most ? first + room - 1 : most;
    int64_t run = 1;
    if (mark)
      run = ascends ? as_integer(reader, mark + 1, "end of the range", first, last) - first + 1
                    : as_integer(reader, mark + 1, "number of repeats", 1, room);
    for (int64_t i = 0; i < run; ++i) items[filled++] = first + (ascends ? i : 0);
  }
  return (struct list){items, length};
}

// MPICH's handles are all ints. An entry may move when another is added.
struct table {
  int* handles;
  int size;
};

static struct table comms, requests, messages;

static int* entry(const struct reader* reader, struct table* table, int null, const char* what, bool is_new) {
  const int number = (int)as_integer(reader, reader->word, what, 0, kLargestNumber);
  if (number >= table->size) {
    table->handles = resized(table->handles, 2 * number + 1, sizeof *table->handles);
    while (table->size <= 2 * number) table->handles[table->size++] = null;
  }
  if (is_new != (table->handles[number] == null))
    refuse_line(reader, is_new ? "the %s %d is still in use." : "there is no %s %d at this point.", what,
                number);
  return &table->handles[number];
}

static MPI_Comm* as_comm(const struct reader* reader, bool is_new) {
  if (comms.size == 0) {
    comms = (struct table){resized(NULL, 2, sizeof(MPI_Comm)), 2};
    comms.handles[0] = MPI_COMM_WORLD;
    comms.handles[1] = MPI_COMM_SELF;
  }
  return entry(reader, &comms, MPI_COMM_NULL, "communicator", is_new);
}

MPI_Comm* read_comm(struct reader* reader) {
  required_word(reader, "communicator");
  return as_comm(reader, false);
}

MPI_Comm* read_new_comm(struct reader* reader) {
  static MPI_Comm unwanted;
  return strcmp(required_word(reader, "new communicator"), "none") == 0 ? &unwanted : as_comm(reader, true);
}

MPI_Request* as_request(const struct reader* reader) {
  return entry(reader, &requests, MPI_REQUEST_NULL, "request", false);
}

MPI_Request* read_new_request(struct reader* reader) {
  required_word(reader, "request");
  return entry(reader, &requests, MPI_REQUEST_NULL, "request", true);
}

MPI_Message* read_message(struct reader* reader) {
  required_word(reader, "message");
  return entry(reader, &messages, MPI_MESSAGE_NULL, "message", false);
}

MPI_Message* read_new_message(struct reader* reader) {
  required_word(reader, "message");
  return entry(reader, &messages, MPI_MESSAGE_NULL, "message", true);
}

// Random nested datatypes, against the list of their elements, as the standard defines each constructor. It
// passes under the real MPICH too, which checks the checker.
//
// Where libraries have their own rules, the model has MPICH's: the bounds of a resized type count like any
// others, and only a struct of several types is padded. Types that hold no data are left out, since their
// bounds may differ.
#include <stdbool.h>
#include <string.h>

#include "tests/libemu/property.h"

enum { kMostElements = 3000, kMostBlocks = 4, kMostDimensions = 3, kReach = 1 << 20, kUntouched = 0xee };

struct element {
  MPI_Aint place;
  int size;
  MPI_Datatype basic;
};

struct type {
  MPI_Datatype handle;
  bool derived, has_darray;
  MPI_Aint lower, upper;
  int alignment;
  int count;  // may pass kMostElements, and the type is then of no use
  struct element* elements;
};

static int rank;
static bool emulated;

static struct type blank(void) {
  return (struct type){
      .derived = true, .alignment = 1, .elements = calloc(kMostElements, sizeof(struct element))};
}

static void discard(struct type* type) {
  if (type->derived) MPI_Type_free(&type->handle);
  free(type->elements);
}

static MPI_Aint extent_of(const struct type* type) { return type->upper - type->lower; }
static MPI_Aint least(MPI_Aint a, MPI_Aint b) { return a < b ? a : b; }
static MPI_Aint most(MPI_Aint a, MPI_Aint b) { return a > b ? a : b; }

static void append(struct type* to, const struct type* part, MPI_Aint place, int length) {
  to->has_darray |= part->has_darray;
  for (int i = 0; i < length; ++i, place += extent_of(part)) {
    to->lower = to->count ? least(to->lower, place + part->lower) : place + part->lower;
    to->upper = to->count ? most(to->upper, place + part->upper) : place + part->upper;
    to->alignment = (int)most(to->alignment, part->alignment);
    for (int j = 0; j < part->count && to->count + j < kMostElements; ++j) {
      to->elements[to->count + j] = part->elements[j];
      to->elements[to->count + j].place += place;
    }
    to->count = (int)least(to->count + part->count, kMostElements + 1);
  }
}

static struct type draw_basic(void) {
  const MPI_Datatype handles[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
  const int which = below(4), size = 1 << which;
  struct type type = {handles[which], false, false, 0, size, size, 1, blank().elements};
  type.elements[0] = (struct element){0, size, type.handle};
  return type;
}

static void make_vector(struct type* made, const struct type* old) {
  const int blocks = between(1, 5), length = between(1, 3), stride = between(-5, 5), bytes = between(-90, 90);
  const int form = below(3);
  if (form == 0) MPI_Type_contiguous(blocks * length, old->handle, &made->handle);
  if (form == 1) MPI_Type_vector(blocks, length, stride, old->handle, &made->handle);
  if (form == 2) MPI_Type_create_hvector(blocks, length, bytes, old->handle, &made->handle);
  const MPI_Aint step = form == 2 ? bytes : (form == 1 ? stride : length) * extent_of(old);
  for (int i = 0; i < blocks; ++i) append(made, old, i * step, length);
}

static void make_indexed(struct type* made, const struct type* old) {
  const int blocks = between(1, kMostBlocks), form = below(4), step = between(-4, 4);
  const bool in_bytes = form & 1, equal = form & 2, regular = below(2);
  int lengths[kMostBlocks] = {between(1, 3)}, places[kMostBlocks];
  MPI_Aint bytes[kMostBlocks];
  for (int i = 0; i < blocks; ++i) {
    if (i > 0) lengths[i] = equal ? lengths[0] : below(4);
    // Regular places are what an implementation merges into runs.
    places[i] = regular ? i * step : between(-8, 8);
    bytes[i] = places[i] * extent_of(old) + (in_bytes && !regular ? between(-9, 9) : 0);
    append(made, old, bytes[i], lengths[i]);
  }
  if (form == 0) MPI_Type_indexed(blocks, lengths, places, old->handle, &made->handle);
  if (form == 1) MPI_Type_create_hindexed(blocks, lengths, bytes, old->handle, &made->handle);
  if (form == 2) MPI_Type_create_indexed_block(blocks, lengths[0], places, old->handle, &made->handle);
  if (form == 3) MPI_Type_create_hindexed_block(blocks, lengths[0], bytes, old->handle, &made->handle);
}

static struct type draw_type(int depth);

static void make_struct(struct type* made, int depth) {
  const int blocks = between(1, kMostBlocks);
  struct type parts[kMostBlocks];
  MPI_Datatype handles[kMostBlocks];
  MPI_Aint places[kMostBlocks];
  int lengths[kMostBlocks];
  bool mixed = false, alike = true;
  for (int i = 0; i < blocks; ++i) {
    parts[i] = draw_type(below(depth));
    handles[i] = parts[i].handle;
    mixed |= handles[i] != handles[0];
    alike &= parts[i].count == parts[0].count && extent_of(&parts[i]) == extent_of(&parts[0]);
    lengths[i] = between(1, 3);
    places[i] = below(3) ? made->upper - parts[i].lower + below(2) * below(9) : between(-200, 200);
    append(made, &parts[i], places[i], lengths[i]);
  }
  MPI_Type_create_struct(blocks, lengths, places, handles, &made->handle);
  if (mixed) made->upper += (made->alignment - extent_of(made) % made->alignment) % made->alignment;
  // MPICH sees through some types that merely wrap another, and may then find these all the same.
  if (mixed && alike) {
    MPI_Datatype doubtful = made->handle;
    MPI_Type_create_resized(doubtful, made->lower, extent_of(made), &made->handle);
    MPI_Type_free(&doubtful);
  }
  for (int i = 0; i < blocks; ++i) discard(&parts[i]);
}

// A subarray or a distributed array: the cells whose index is chosen in every dimension, in the order of
// memory.
static void make_array(struct type* made, const struct type* old, bool distributed) {
  const int dimensions = between(1, kMostDimensions), order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  int sizes[kMostDimensions], lengths[kMostDimensions], starts[kMostDimensions], ways[kMostDimensions],
      arguments[kMostDimensions], grid[kMostDimensions], periods[kMostDimensions];
  int cells = 1, processes = 1, process = 0;
  for (int d = 0; d < dimensions; ++d) {
    cells *= sizes[d] = between(1, 7);
    periods[d] = sizes[d];
    lengths[d] = between(1, sizes[d]);
    starts[d] = below(sizes[d] - lengths[d] + 1);
    if (!distributed) continue;
    ways[d] = (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[below(3)];
    grid[d] = ways[d] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
    const int usual = ways[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] + grid[d] - 1) / grid[d];
    lengths[d] = usual + (ways[d] == MPI_DISTRIBUTE_NONE ? 0 : below(3));
    arguments[d] = lengths[d] == usual ? MPI_DISTRIBUTE_DFLT_DARG : lengths[d];
    const int coordinate = below((int)least(grid[d], (sizes[d] + lengths[d] - 1) / lengths[d]));
    starts[d] = coordinate * lengths[d];
    periods[d] = grid[d] * lengths[d];
    process = process * grid[d] + coordinate;
    processes *= grid[d];
  }
  made->has_darray = distributed;
  if (distributed)
    MPI_Type_create_darray(processes, process, dimensions, sizes, ways, arguments, grid, order, old->handle,
                           &made->handle);
  else
    MPI_Type_create_subarray(dimensions, sizes, lengths, starts, order, old->handle, &made->handle);
  for (int cell = 0; cell < cells; ++cell) {
    bool chosen = true;
    for (int i = 0, rest = cell; i < dimensions; ++i) {
      const int d = order == MPI_ORDER_C ? dimensions - 1 - i : i, index = rest % sizes[d] % periods[d];
      chosen &= index >= starts[d] && index < starts[d] + lengths[d];
      rest /= sizes[d];
    }
    append(made, old, cell * extent_of(old), chosen);
  }
  made->lower = 0;
  made->upper = cells * extent_of(old);
}

static void make_resized(struct type* made, const struct type* old) {
  append(made, old, 0, 1);
  if (below(4) == 0) {
    MPI_Type_dup(old->handle, &made->handle);
    return;
  }
  made->lower += between(-9, 9);
  made->upper = made->lower + (below(2) ? extent_of(old) + below(17) : below(17));
  MPI_Type_create_resized(old->handle, made->lower, extent_of(made), &made->handle);
}

// Of the data in `count` of them.
static void find_true_bounds(const struct type* type, int count, MPI_Aint* lower, MPI_Aint* upper) {
  *lower = *upper = type->elements[0].place;
  for (int i = 0; i < type->count; ++i) {
    *lower = least(*lower, type->elements[i].place);
    *upper = most(*upper, type->elements[i].place + type->elements[i].size + (count - 1) * extent_of(type));
  }
}

static int size_of(const struct type* type) {
  int size = 0;
  for (int i = 0; i < type->count; ++i) size += type->elements[i].size;
  return size;
}

static void check_measures(const struct type* type) {
  MPI_Aint lower = 0, extent = 0, true_lower = 0, true_upper = 0;
  int size = 0;
  MPI_Type_size(type->handle, &size);
  EXPECT(size, size_of(type));
  MPI_Type_get_extent(type->handle, &lower, &extent);
  EXPECT(lower, type->lower);
  EXPECT(extent, extent_of(type));
  if (type->has_darray && !emulated) return;  // MPICH 4.0 counts some of its gaps as data
  find_true_bounds(type, 1, &true_lower, &true_upper);
  MPI_Type_get_true_extent(type->handle, &lower, &extent);
  EXPECT(lower, true_lower);
  EXPECT(extent, true_upper - true_lower);
}

static bool fits(const struct type* type) {
  if (type->count > kMostElements) return false;
  MPI_Aint lower = 0, upper = 0;
  find_true_bounds(type, 3, &lower, &upper);
  return lower > -kReach && upper < kReach;
}

static struct type draw_type(int depth) {
  if (depth == 0) return draw_basic();
  for (;;) {
    struct type made = blank();
    const int constructor = below(7);
    if (constructor < 2) {
      make_struct(&made, depth);
    } else {
      struct type old = draw_type(depth - 1);
      if (constructor == 2) make_vector(&made, &old);
      if (constructor == 3) make_indexed(&made, &old);
      if (constructor == 4) make_resized(&made, &old);
      if (constructor >= 5) make_array(&made, &old, constructor == 6);
      discard(&old);
    }
    if (fits(&made)) {
      check_measures(&made);
      return made;
    }
    discard(&made);
  }
}

// The same elements in the same order, somewhere else: backwards, or with gaps.
static struct type rearranged(const struct type* old) {
  static int ones[kMostElements];
  static MPI_Aint places[kMostElements];
  static MPI_Datatype basics[kMostElements];
  struct type made = blank();
  const int step = below(2) ? -8 : 16;
  for (; made.count < old->count; ++made.count) {
    struct element* element = &made.elements[made.count];
    *element = old->elements[made.count];
    places[made.count] = element->place = (MPI_Aint)made.count * step;
    basics[made.count] = element->basic;
    ones[made.count] = 1;
  }
  MPI_Datatype loose = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(made.count, ones, places, basics, &loose);
  MPI_Type_create_resized(loose, 0, made.upper = (MPI_Aint)16 * made.count, &made.handle);
  MPI_Type_free(&loose);
  MPI_Type_commit(&made.handle);
  return made;
}

// Memory for some of a type, and the place there of each byte of their message.
struct layout {
  int span, size;
  unsigned char *memory, *origin;
  int* places;
  bool overlaps;
};

static struct layout lay_out(const struct type* type, int count) {
  MPI_Aint lower = 0, upper = 0;
  find_true_bounds(type, count, &lower, &upper);
  lower -= 8, upper += 8;
  struct layout layout = {.span = (int)(upper - lower), .memory = calloc(upper - lower, 1)};
  layout.origin = layout.memory - lower;
  layout.places = calloc((size_t)count * size_of(type), sizeof(int));
  for (int i = 0; i < count * type->count; ++i) {
    const struct element* element = &type->elements[i % type->count];
    for (int byte = 0; byte < element->size; ++byte) {
      const int place = (int)(i / type->count * extent_of(type) + element->place + byte - lower);
      layout.places[layout.size++] = place;
      layout.overlaps |= layout.memory[place];
      layout.memory[place] = 1;
    }
  }
  return layout;
}

static void blank_out(const struct layout* layout) { memset(layout->memory, kUntouched, layout->span); }

// It must hold the first `size` bytes of the message, and be untouched elsewhere. It is left blank.
static void check_arrival(const struct layout* layout, const unsigned char* message, int size) {
  for (int i = 0; i < size; ++i) {
    EXPECT(layout->memory[layout->places[i]], message[i]);
    layout->memory[layout->places[i]] = kUntouched;
  }
  for (int i = 0; i < layout->span; ++i) EXPECT(layout->memory[i], kUntouched);
}

// The two ranks swap messages. Either the data waits for the receive, or the receive for the data.
static MPI_Status exchange(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                           MPI_Datatype in_type) {
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Status status;
  MPI_Isend(out, out_count, out_type, 1 - rank, 0, MPI_COMM_WORLD, &sending);
  MPI_Recv(in, in_count, in_type, 1 - rank, 0, MPI_COMM_WORLD, &status);
  MPI_Wait(&sending, MPI_STATUS_IGNORE);
  return status;
}

static void check_contents(const struct type* type) {
  const int count = between(1, 3);
  // Debian's MPICH 4.0 calls some longer messages of mixed elements truncated.
  if (!emulated && count * size_of(type) > 8000) return;
  struct type other = rearranged(type);
  const struct layout ours = lay_out(type, count), theirs = lay_out(&other, count);
  for (int i = 0; i < ours.span; ++i) ours.memory[i] = (unsigned char)below(kUntouched);
  unsigned char* message = malloc(ours.size);
  int position = 0;
  MPI_Pack(ours.origin, count, type->handle, message, ours.size, &position, MPI_COMM_WORLD);
  EXPECT(position, ours.size);
  for (int i = 0; i < ours.size; ++i) EXPECT(message[i], ours.memory[ours.places[i]]);

  blank_out(&theirs);
  exchange(ours.origin, count, type->handle, theirs.origin, count, other.handle);
  // A type that names a byte twice may only be read.
  if (!ours.overlaps) {
    blank_out(&ours);
    exchange(theirs.origin, count, other.handle, ours.origin, count, type->handle);
    check_arrival(&ours, message, ours.size);
    position = 0;
    MPI_Unpack(message, ours.size, &position, ours.origin, count, type->handle, MPI_COMM_WORLD);
    check_arrival(&ours, message, ours.size);

    const int elements = between(1, count * type->count);
    int size = 0, counted = 0;
    for (int i = 0; i < elements; ++i) size += type->elements[i % type->count].size;
    const MPI_Status status = exchange(message, size, MPI_PACKED, ours.origin, count, type->handle);
    check_arrival(&ours, message, size);
    MPI_Get_count(&status, type->handle, &counted);
    EXPECT(counted, elements % type->count ? MPI_UNDEFINED : elements / type->count);
    // MPICH 4.0 aborts on a subarray, and miscounts some other types.
    if (emulated) {
      MPI_Get_elements(&status, type->handle, &counted);
      EXPECT(counted, elements);
    }
  }
  check_arrival(&theirs, message, theirs.size);
  free(message), free(ours.memory), free(ours.places), free(theirs.memory), free(theirs.places);
  discard(&other);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  HOLDS(argc == 2);
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(library, &(int){0});
  emulated = strstr(library, "emurun");
  const struct seeds seeds = seeds_to_try(strtoul(argv[1], NULL, 10));
  for (seed = seeds.first; seed <= seeds.last; ++seed) {
    begin_seed(rank);
    struct type type = draw_type(between(1, 4));
    MPI_Type_commit(&type.handle);
    check_contents(&type);
    discard(&type);
  }
  MPI_Finalize();
}

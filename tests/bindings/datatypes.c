// Derived datatypes, where MPICH's own suite does not look.
#include <string.h>
#include <sys/resource.h>

#include "tests/support/check.h"

enum { kSide = 10 };

// Global, so that every rank has them at the same address.
static int matrix[kSide][kSide];
static int received[kSide][kSide];

static MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower, &extent);
  return extent;
}

static void cyclic_parts_travel_between_global_arrays(void) {
  const int rank = world_rank();
  const int sizes[] = {kSide, kSide};
  const int distributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
  const int blocks[] = {3, 4};
  const int grid[] = {2, 2};
  MPI_Datatype part;
  MPI_Type_create_darray(4, 1, 2, sizes, distributions, blocks, grid, MPI_ORDER_C, MPI_INT, &part);
  MPI_Type_commit(&part);
  for (int i = 0; i < kSide; ++i)
    for (int j = 0; j < kSide; ++j) matrix[i][j] = 1000 * rank + kSide * i + j;
  const int source = (rank + 3) % 4;
  MPI_Sendrecv(matrix, 1, part, (rank + 1) % 4, 0, received, 1, part, source, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < kSide; ++i)
    for (int j = 0; j < kSide; ++j)
      CHECK(received[i][j] == (i / 3 % 2 == 0 && j / 4 % 2 == 1 ? 1000 * source + kSide * i + j : 0));
  MPI_Type_free(&part);
}

static void billions_of_blocks_take_no_memory(void) {
  struct rusage before;
  struct rusage after;
  getrusage(RUSAGE_SELF, &before);
  MPI_Datatype row;
  MPI_Datatype plane;
  MPI_Type_vector(2000000000, 1, 2, MPI_CHAR, &row);
  MPI_Type_vector(1000, 2, 3, row, &plane);
  MPI_Count size = 0;
  MPI_Type_size_x(plane, &size);
  CHECK(size == 4000000000000);
  CHECK(extent_of(plane) == 3999999999 * 2999);
  MPI_Type_free(&row);
  MPI_Type_free(&plane);
  getrusage(RUSAGE_SELF, &after);
  CHECK(after.ru_maxrss - before.ru_maxrss < 50000);
}

static void large_count_forms_keep_their_arguments(void) {
  MPI_Datatype array;
  MPI_Datatype resized;
  MPI_Type_contiguous_c(5000000000, MPI_SHORT, &array);
  MPI_Type_create_resized_c(array, -2, 7, &resized);
  MPI_Type_free(&array);

  MPI_Count lengths[4];
  int combiner = 0;
  MPI_Type_get_envelope_c(resized, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &combiner);
  CHECK(combiner == MPI_COMBINER_RESIZED);
  CHECK(lengths[0] == 0 && lengths[1] == 0 && lengths[2] == 2 && lengths[3] == 1);
  MPI_Count counts[2];
  MPI_Type_get_contents_c(resized, 0, 0, 2, 1, NULL, NULL, counts, &array);
  CHECK(counts[0] == -2 && counts[1] == 7);
  MPI_Type_free(&resized);

  MPI_Datatype element;
  MPI_Type_get_contents_c(array, 0, 0, 1, 1, NULL, NULL, counts, &element);
  CHECK(counts[0] == 5000000000 && element == MPI_SHORT);
  MPI_Type_free(&array);
}

static void freeing_a_decoded_handle_leaves_the_name(void) {
  MPI_Datatype inner;
  MPI_Datatype outer;
  MPI_Datatype decoded;
  MPI_Type_contiguous(2, MPI_INT, &inner);
  MPI_Type_set_name(inner, "pair");
  MPI_Type_dup(inner, &outer);
  MPI_Type_get_contents(outer, 0, 0, 1, NULL, NULL, &decoded);
  MPI_Type_free(&decoded);
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(inner, name, &length);
  CHECK(strcmp(name, "pair") == 0);
  MPI_Type_free(&outer);
  MPI_Type_free(&inner);
}

static void external32_is_big_endian_with_a_long_of_four_bytes(void) {
  const long longs[] = {-2, 0x01020304};
  const double one = 1;
  const unsigned char expected[] = {0xff, 0xff, 0xff, 0xfe, 1, 2, 3, 4, 0x3f, 0xf0, 0, 0, 0, 0, 0, 0};
  unsigned char packed[sizeof expected];
  MPI_Aint position = 0;
  MPI_Pack_external("external32", longs, 2, MPI_LONG, packed, sizeof packed, &position);
  MPI_Pack_external("external32", &one, 1, MPI_DOUBLE, packed, sizeof packed, &position);
  CHECK(position == sizeof packed && memcmp(packed, expected, sizeof packed) == 0);
  long unpacked[2];
  position = 0;
  MPI_Unpack_external("external32", packed, sizeof packed, &position, unpacked, 2, MPI_LONG);
  CHECK(unpacked[0] == longs[0] && unpacked[1] == longs[1]);
}

static void external32_holds_a_long_double_as_a_quadruple(void) {
  long double value = 1.5L;
  const unsigned char expected[16] = {0x3f, 0xff, 0x80};
  unsigned char packed[sizeof expected];
  MPI_Aint position = 0;
  MPI_Pack_external("external32", &value, 1, MPI_LONG_DOUBLE, packed, sizeof packed, &position);
  CHECK(memcmp(packed, expected, sizeof packed) == 0);
  value = 0;
  position = 0;
  MPI_Unpack_external("external32", packed, sizeof packed, &position, &value, 1, MPI_LONG_DOUBLE);
  CHECK(value == 1.5L);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  cyclic_parts_travel_between_global_arrays();
  billions_of_blocks_take_no_memory();
  large_count_forms_keep_their_arguments();
  freeing_a_decoded_handle_leaves_the_name();
  external32_is_big_endian_with_a_long_of_four_bytes();
  external32_holds_a_long_double_as_a_quadruple();
  MPI_Finalize();
  return 0;
}

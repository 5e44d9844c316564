// Windows over global variables, on any number of ranks: every rank has its own at the same address.
#include "tests/support/check.h"

enum { kSlots = 8 };

static struct {
  long counter;
  long owner;
  long guarded;
  long slots[kSlots];
} exposed;
static long outgoing[kSlots / 2];
static long fetched;

enum { kCounter, kOwner, kGuarded, kFirstSlot };

static int rank, size;

static void put_with_stride(MPI_Win window) {
  MPI_Datatype every_other;
  MPI_Type_vector(kSlots / 2, 1, 2, MPI_LONG, &every_other);
  MPI_Type_commit(&every_other);
  for (int i = 0; i < kSlots / 2; ++i) outgoing[i] = 10 * rank + i;
  MPI_Win_fence(0, window);
  MPI_Put(outgoing, kSlots / 2, MPI_LONG, (rank + 1) % size, kFirstSlot, 1, every_other, window);
  MPI_Type_free(&every_other);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  for (int i = 0; i < kSlots; ++i)
    CHECK(exposed.slots[i] == (i % 2 ? 0 : 10 * ((rank + size - 1) % size) + i / 2));
}

static void draw_tickets(MPI_Win window) {
  MPI_Win_lock_all(0, window);
  MPI_Fetch_and_op(&(long){1}, &fetched, MPI_LONG, 0, kCounter, MPI_SUM, window);
  MPI_Win_unlock_all(window);
  long sum = 0;
  MPI_Allreduce(&fetched, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == (long)size * (size - 1) / 2);
}

static void count_under_lock(MPI_Win window) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Get(&fetched, 1, MPI_LONG, 0, kGuarded, 1, MPI_LONG, window);
  MPI_Win_flush(0, window);
  ++fetched;
  MPI_Put(&fetched, 1, MPI_LONG, 0, kGuarded, 1, MPI_LONG, window);
  MPI_Win_unlock(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(rank != 0 || exposed.guarded == size);
}

static void elect_one(MPI_Win window) {
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Compare_and_swap(&(long){rank + 1}, &(long){0}, &fetched, MPI_LONG, 0, kOwner, window);
  MPI_Win_unlock(0, window);
  int winners = 0;
  MPI_Allreduce(&(int){fetched == 0}, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(winners == 1);
}

static void share_within_host(void) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int place = 0;
  int places = 0;
  MPI_Comm_rank(host, &place);
  MPI_Comm_size(host, &places);
  CHECK(places > 1);
  volatile int* own = NULL;
  MPI_Win window;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, (void*)&own, &window);
  *own = 0;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Barrier(host);
  // Segments are contiguous, so a count can be handed down from the last by plain stores.
  while (place + 1 < places && own[1] == 0) MPI_Win_sync(window);
  *own = place + 1 < places ? own[1] + 1 : 1;
  MPI_Win_unlock_all(window);
  CHECK(*own == places - place);
  MPI_Win_free(&window);
  MPI_Comm_free(&host);
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = world_rank();
  size = world_size();
  MPI_Win window;
  MPI_Win_create(&exposed, sizeof exposed, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_with_stride(window);
  draw_tickets(window);
  count_under_lock(window);
  elect_one(window);
  MPI_Win_free(&window);
  share_within_host();
  MPI_Finalize();
}

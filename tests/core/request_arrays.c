// Changes arrays of requests in every way between calls that complete any of them, and checks each answer
// against its own record of which messages have been sent.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kArrays = 6, kPlaces = 70, kSteps = 20000 };

// A receive whose message has been sent is the only one that can be done.
struct Slot {
  int tag;
  int is_persistent;
  int is_active;
};

static MPI_Request requests[kArrays][kPlaces];
static struct Slot slots[kArrays][kPlaces];
static unsigned state = 1;

static int below(int bound) { return rand_r(&state) % bound; }

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "expected %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void activate(MPI_Request* request, struct Slot* slot) {
  if (slot->is_active) return;
  if (slot->is_persistent)
    MPI_Start(request);
  else
    MPI_Irecv(NULL, 0, MPI_INT, 0, slot->tag, MPI_COMM_SELF, request);
  slot->is_active = 1;
}

static void swap(int array, int place, int other_array, int other_place) {
  const MPI_Request request = requests[array][place];
  const struct Slot slot = slots[array][place];
  requests[array][place] = requests[other_array][other_place];
  slots[array][place] = slots[other_array][other_place];
  requests[other_array][other_place] = request;
  slots[other_array][other_place] = slot;
}

static void complete(int array, int place) {
  struct Slot* slot = &slots[array][place];
  activate(&requests[array][place], slot);
  const int count = place + 1 + below(kPlaces - place);
  int indices[kPlaces] = {place};
  int done = 0;
  MPI_Status statuses[kPlaces];
  MPI_Testany(count, requests[array], &indices[1], &done, statuses);
  expect(!done, "nothing to be done before the send");
  MPI_Send(NULL, 0, MPI_INT, 0, slot->tag, MPI_COMM_SELF);
  switch (below(4)) {
    case 0: MPI_Waitany(count, requests[array], indices, statuses); break;
    case 1:
      MPI_Waitsome(count, requests[array], &done, indices, statuses);
      expect(done == 1, "one request to be done");
      break;
    case 2:
      while (!done) MPI_Testany(count, requests[array], indices, &done, statuses);
      break;
    default: MPI_Wait(&requests[array][place], statuses);
  }
  expect(indices[0] == place && statuses[0].MPI_TAG == slot->tag, "the receive whose message was sent");
  slot->is_active = 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int tag = 0; tag < kArrays * kPlaces; ++tag) {
    MPI_Request* request = &requests[tag / kPlaces][tag % kPlaces];
    slots[tag / kPlaces][tag % kPlaces] = (struct Slot){.tag = tag, .is_persistent = tag % 3 == 0};
    *request = MPI_REQUEST_NULL;
    if (tag % 3 == 0) MPI_Recv_init(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF, request);
  }
  for (int step = 0; step < kSteps; ++step) {
    const int array = below(kArrays);
    const int place = below(kPlaces);
    if (step % 3 == 0) activate(&requests[array][place], &slots[array][place]);
    if (step % 3 == 1) swap(array, place, below(kArrays), below(kPlaces));
    if (step % 3 == 2) complete(array, place);
  }
  for (int tag = 0; tag < kArrays * kPlaces; ++tag) {
    complete(tag / kPlaces, tag % kPlaces);
    MPI_Request* request = &requests[tag / kPlaces][tag % kPlaces];
    if (*request != MPI_REQUEST_NULL) MPI_Request_free(request);
  }
  puts("all answers were right");
  return MPI_Finalize();
}

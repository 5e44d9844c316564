// One of several programs in a job. It is built under several names, which all define the same symbols, and
// prints whose it got.
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern int library_counter;
const char* ask_through_library(void);
int read_library_counter(void);

const char* whose(void) { return NAME; }

__thread int own_number = sizeof NAME;
__thread char own_text[THREAD_BYTES];
static int constructed;

__attribute__((constructor)) static void construct(void) { ++constructed; }
__attribute__((destructor)) static void destroy(void) { printf("%s ends\n", NAME); }

static void* look_from_thread(void* number) {
  *(int*)number = own_number + own_text[THREAD_BYTES - 1];
  return NULL;
}

static const char* call(void* library, const char* name) {
  const char* (*function)(void) = NULL;
  *(void**)&function = dlsym(library, name);
  return function ? function() : "nobody";
}

int main(int argc, char** argv) {
  int rank = 0, sum = 0, *application = NULL, has_number = 0, on_thread = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &sum);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &has_number);
  own_number += 100 * rank;
  own_text[THREAD_BYTES - 1] = (char)(rank + 1);
  library_counter += rank;
  const char* plugin = getopt(argc, argv, "p:") == 'p' ? optarg : NULL;

  sum = rank;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  pthread_t thread;
  pthread_create(&thread, NULL, look_from_thread, &on_thread);
  pthread_join(thread, NULL);
  printf(
      "%d: %s number=%d sum=%d constructed=%d callback=%s counter=%d local=%d,%d,%d found=%s plugin=%s "
      "optind=%d called=%s\n",
      rank, NAME, *application, sum, constructed, ask_through_library(), read_library_counter(), own_number,
      own_text[THREAD_BYTES - 1], on_thread, call(RTLD_DEFAULT, "whose"),
      plugin ? call(dlopen(plugin, RTLD_LAZY), "ask_through_plugin") : "none", optind,
      program_invocation_short_name);

  MPI_Comm parent, copy;
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  MPI_Comm_free(&copy);
  MPI_Comm_get_parent(&parent);
  if (copy != MPI_COMM_NULL) return 1;
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  if (getenv("TENANT_CRASHES")) *(volatile int*)application = *(volatile int*)(long)has_number;
  return MPI_Finalize();
}

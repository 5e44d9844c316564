// Spawns and connects in the way that its first argument names. It runs under Open MPI too.
#include <cblas.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/check.h"

static int small = 7;
static int large[200000] = {[100000] = 7};
static __thread int of_thread = 7;
static char* self;
static MPI_Comm parent;

static MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info;
  MPI_Info_create(&info);
  if (value && *value) MPI_Info_set(info, key, value);
  return info;
}

static MPI_Comm spawn(char* command, char** arguments, int count, MPI_Info info) {
  MPI_Comm children;
  MPI_Comm_spawn(command, arguments, count, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  return children;
}

static int attribute(int key) {
  int *value = NULL, found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

// Two parents start 1 + 2 children, of which the last starts one more.
static void family(int argc, char** argv) {
  CHECK(small == 7 && large[100000] == 7 && large[5] == 0 && of_thread == 7 && !getenv("SET_BY_PARENT"));
  CHECK(optind == 1 && getopt(argc, argv, "g:") == 'g' && optind == 3);
  const char generation = *optarg;
  small = large[100000] = large[5] = of_thread = 100 + world_rank();
  setenv("SET_BY_PARENT", "1", 1);
  CHECK((parent == MPI_COMM_NULL) == (generation == '0'));
  CHECK(world_size() == (generation == '0' ? 2 : generation == '1' ? 3 : 1));
  MPI_Comm children = MPI_COMM_NULL;
  int sum = 0;
  if (generation == '0') {
    char *first[] = {"family", "-g", "1", "first", NULL}, *second[] = {"family", "-g", "1", "second", NULL};
    int codes[] = {-1, -1, -1, -1};
    MPI_Comm_spawn_multiple(2, (char*[]){self, self}, (char**[]){first, second}, (int[]){1, 2},
                            (MPI_Info[]){info_with("wdir", "/"), MPI_INFO_NULL}, 1, MPI_COMM_WORLD, &children,
                            codes);
    CHECK(world_rank() != 1 || (codes[0] == MPI_SUCCESS && codes[2] == MPI_SUCCESS && codes[3] == -1));
    MPI_Allreduce(&small, &sum, 1, MPI_INT, MPI_SUM, children);
    CHECK(sum == 100 + 101 + 102);
    MPI_Comm_disconnect(&children);
  } else if (generation == '1') {
    char text[4096];
    int length = 0;
    MPI_Comm_get_name(parent, text, &length);
    CHECK(strcmp(text, "MPI_COMM_PARENT") == 0);
    CHECK(attribute(MPI_APPNUM) == (world_rank() > 0));
    CHECK(strcmp(argv[3], world_rank() == 0 ? "first" : "second") == 0);
    CHECK((strcmp(getcwd(text, sizeof text), "/") == 0) == (world_rank() == 0));
    MPI_Allreduce(&large[5], &sum, 1, MPI_INT, MPI_SUM, parent);
    CHECK(sum == 100 + 101);
    if (world_rank() == 2) {
      MPI_Comm_spawn(self, (char*[]){"family", "-g", "2", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                     &children, MPI_ERRCODES_IGNORE);
      MPI_Comm_disconnect(&children);
    }
  }
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);
  CHECK(small == 100 + world_rank() && large[100000] == small && of_thread == small);
}

// Each word is SECONDS:COUNT:HOSTS. After a sleep so many children start, say where, and sleep for 10 s.
static void waves(char** words) {
  if (parent != MPI_COMM_NULL) {
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    printf("%s.%d %s\n", *words, world_rank(), host);
    sleep(10);
    return;
  }
  for (int i = 0; words[i]; ++i) {
    char *rest = NULL, number[16];
    sleep(strtol(words[i], &rest, 10));
    const int count = (int)strtol(rest + 1, &rest, 10);
    snprintf(number, sizeof number, "%d", i);
    spawn(self, (char*[]){"waves", number, NULL}, count, info_with("host", rest + (*rest == ':')));
  }
}

static void say_time(const char* what) { printf("%s %.4f\n", what, MPI_Wtime()); }

static void time_spawn(void) {
  if (parent != MPI_COMM_NULL) {
    say_time("child");
    sleep(100);
    return;
  }
  sleep(2);
  spawn(self, (char*[]){"time", NULL}, 1, MPI_INFO_NULL);
  say_time("parent");
}

static double time_product(void) {
  static double matrix[100 * 100];
  const double start = MPI_Wtime();
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 100, 100, 100, 1, matrix, 100, matrix, 100, 0,
              matrix, 100);
  return MPI_Wtime() - start;
}

// The parent multiplies alone, beside its child, and alone again.
static void products(void) {
  if (parent != MPI_COMM_NULL) {
    printf("child %.3f\n", time_product());
    return;
  }
  printf("before %.3f\n", time_product());
  spawn(self, (char*[]){"products", NULL}, 1, MPI_INFO_NULL);
  printf("beside %.3f\n", time_product());
  sleep(100);
  printf("after %.3f\n", time_product());
}

static int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

// Rank 0 publishes a port at 1 s and accepts from 5 s on; rank 2 knocks at 2 s, and rank 1 at 3 s.
static void ports(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm other;
  int rank = world_rank();
  if (rank == 0) {
    sleep(1);
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("service", MPI_INFO_NULL, port);
    sleep(4);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    say_time("accepted");
    MPI_Recv(&rank, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    CHECK(rank == 2);
    MPI_Comm_disconnect(&other);
    sleep(1);
    MPI_Unpublish_name("service", MPI_INFO_NULL, port);
    CHECK(class_of(MPI_Unpublish_name("service", MPI_INFO_NULL, port)) == MPI_ERR_SERVICE);
    MPI_Close_port(port);
    say_time("closed");
    return;
  }
  CHECK(class_of(MPI_Lookup_name("service", MPI_INFO_NULL, port)) == MPI_ERR_NAME);
  sleep(4 - rank);
  CHECK(MPI_Lookup_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
  const int code = MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
  say_time(code == MPI_SUCCESS ? "connected" : "refused");
  CHECK(class_of(code) == (rank == 2 ? MPI_SUCCESS : MPI_ERR_PORT));
  if (rank == 1) return;
  MPI_Send(&rank, 1, MPI_INT, 0, 0, other);
  MPI_Comm_disconnect(&other);
}

// Rank 0 is in accept() long before rank 1 connects.
static void join(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  socklen_t size = sizeof address;
  int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  if (world_rank() == 0) {
    CHECK(bind(descriptor, (struct sockaddr*)&address, size) == 0 && listen(descriptor, 1) == 0);
    CHECK(getsockname(descriptor, (struct sockaddr*)&address, &size) == 0);
    MPI_Send(&address.sin_port, 1, MPI_SHORT, 1, 0, MPI_COMM_WORLD);
    descriptor = accept(descriptor, NULL, NULL);
  } else {
    MPI_Recv(&address.sin_port, 1, MPI_SHORT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sleep(1);
    address.sin_addr = *(struct in_addr*)gethostbyname("node-0")->h_addr_list[0];
    CHECK(connect(descriptor, (struct sockaddr*)&address, size) == 0);
  }
  MPI_Comm other;
  int rank = world_rank();
  CHECK(MPI_Comm_join(descriptor, &other) == MPI_SUCCESS);
  MPI_Sendrecv_replace(&rank, 1, MPI_INT, 0, 0, 0, 0, other, MPI_STATUS_IGNORE);
  CHECK(rank == 1 - world_rank());
  CHECK(recv(descriptor, &rank, 1, MSG_DONTWAIT) < 0);
  MPI_Comm_disconnect(&other);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void mistakes(void) {
  MPI_Comm other = MPI_COMM_WORLD;
  int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK(class_of(MPI_Comm_spawn("./missing", NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, codes)) ==
        MPI_ERR_SPAWN);
  CHECK(other == MPI_COMM_NULL && (world_rank() != 0 || class_of(codes[1]) == MPI_ERR_SPAWN));
  CHECK(class_of(MPI_Comm_spawn(self, NULL, 1, info_with("wdir", "missing"), 0, MPI_COMM_WORLD, &other,
                                codes)) == MPI_ERR_SPAWN);
  CHECK(class_of(MPI_Comm_spawn(self, NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, codes)) ==
        MPI_ERR_ARG);
  CHECK(class_of(MPI_Comm_spawn(self, NULL, 1, MPI_INFO_NULL, 9, MPI_COMM_WORLD, &other, codes)) ==
        MPI_ERR_ROOT);
  CHECK(class_of(MPI_Comm_connect("none", MPI_INFO_NULL, 1, MPI_COMM_WORLD, &other)) == MPI_ERR_PORT);
  CHECK(class_of(MPI_Comm_accept("none", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other)) == MPI_ERR_PORT);
  CHECK(class_of(MPI_Close_port("none")) == MPI_ERR_PORT);
}

static void hang(void) {
  if (parent == MPI_COMM_NULL) parent = spawn(self, (char*[]){"hang", NULL}, 1, MPI_INFO_NULL);
  MPI_Recv(NULL, 0, MPI_INT, 0, 5, parent, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  self = argv[0];
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  const char* mode = argv[1];
  if (strcmp(mode, "ports") == 0) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    ports();
  }
  if (strcmp(mode, "family") == 0) family(argc - 1, argv + 1);
  if (strcmp(mode, "waves") == 0) waves(argv + 2);
  if (strcmp(mode, "time") == 0) time_spawn();
  if (strcmp(mode, "products") == 0) products();
  if (strcmp(mode, "join") == 0) join();
  if (strcmp(mode, "mistakes") == 0) mistakes();
  if (strcmp(mode, "hang") == 0) hang();
  if (strcmp(mode, "universe") == 0) printf("%d\n", attribute(MPI_UNIVERSE_SIZE));
  // FOLDER PROGRAM...: two ranks of each in turn.
  for (int i = 3; strcmp(mode, "others") == 0 && i < argc; ++i) {
    MPI_Comm children = spawn(argv[i], MPI_ARGV_NULL, 2, info_with("path", argv[2]));
    MPI_Comm_disconnect(&children);
  }
  return MPI_Finalize();
}

// Every host makes a thing of the same name, and its ranks must find their own. Usage: hosts PACE THING...
// It prints the names and the IDs. Only the first host removes what it has made.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <semaphore.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "meeting.h"

static Name name;
static int key, leader;  // the first rank of this host, and what it puts into each thing

// The leader makes the thing, and then the others use it.
#define BY_LEADER(condition)            \
  if (rank == leader) CHECK(condition); \
  barrier()

static void remove_on_first_host(int (*remove)(const char*), const char* path) {
  barrier();
  if (rank == 0) CHECK(remove(path) == 0);
}

static void check_contents(int file) {
  int found = -1;
  CHECK(pread(file, &found, sizeof found, 0) == sizeof found && found == leader);
}

static int fill(int file) { return write(file, &leader, sizeof leader) == sizeof leader; }

static void segment(void) {
  if (rank == 0) CHECK(fill(shm_open(name.text, O_RDWR | O_CREAT | O_EXCL, 0600)));
  barrier();
  if (leader != 0) CHECK(shm_open(name.text, O_RDWR, 0) == -1 && errno == ENOENT);
  barrier();
  BY_LEADER(rank == 0 || fill(shm_open(name.text, O_RDWR | O_CREAT | O_EXCL, 0600)));
  check_contents(shm_open(name.text, O_RDONLY, 0));
  remove_on_first_host(shm_unlink, name.text);
}

static void file(void) {
  char path[64];
  snprintf(path, sizeof path, "/dev/shm%s", name.text);
  BY_LEADER(fill(open(path, O_RDWR | O_CREAT | O_EXCL, 0600)));
  check_contents(open(path, O_RDONLY));
  check_contents(shm_open(name.text, O_RDONLY, 0));
  remove_on_first_host(unlink, path);
  barrier();
  CHECK((access(path, F_OK) == 0) == (leader != 0));
}

static void semaphore(void) {
  BY_LEADER(sem_open(name.text, O_CREAT | O_EXCL, 0600, leader) != SEM_FAILED);
  sem_t* own = sem_open(name.text, 0);
  int value = -1;
  CHECK(own != SEM_FAILED && sem_getvalue(own, &value) == 0 && value == leader);
  remove_on_first_host(sem_unlink, name.text);
}

static void system_v(void) {
  const int anew = IPC_CREAT | IPC_EXCL | 0600;
  BY_LEADER(shmget(key, sizeof leader, anew) >= 0 && semget(key, 1, anew) >= 0 && msgget(key, anew) >= 0);
  const int ids[] = {shmget(key, 0, 0), semget(key, 0, 0), msgget(key, 0)};
  printf("shm %d\nsem %d\nmsg %d\n", ids[0], ids[1], ids[2]);
  int* word = shmat(ids[0], NULL, 0);
  CHECK((long)word != -1);
  if (rank == leader) *word = leader;
  BY_LEADER(semctl(ids[1], 0, SETVAL, leader) == 0);
  CHECK(*word == leader && semctl(ids[1], 0, GETVAL) == leader);
  barrier();
  if (rank == 0)
    CHECK(shmctl(ids[0], IPC_RMID, NULL) == 0 && semctl(ids[1], 0, IPC_RMID) == 0 &&
          msgctl(ids[2], IPC_RMID, NULL) == 0);
}

// Each host has two ranks.
static void serve(int server, const void* address, socklen_t address_size) {
  BY_LEADER(listen(server, 1) == 0);
  if (rank == leader) {
    CHECK(fill(accept(server, NULL, NULL)));
    return;
  }
  int found = -1;
  CHECK(connect(server, address, address_size) == 0);
  CHECK(read(server, &found, sizeof found) == sizeof found && found == leader);
}

static void serve_locally(int is_abstract) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strcpy(address.sun_path + is_abstract, name.text + 1);
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  BY_LEADER(bind(server, (struct sockaddr*)&address, sizeof address) == 0);
  serve(server, &address, sizeof address);
  if (!is_abstract) remove_on_first_host(unlink, address.sun_path);
}

static void socket_path(void) { serve_locally(0); }
static void abstract_socket(void) { serve_locally(1); }

static void port(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t address_size = sizeof address;
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (rank == 0) {
    CHECK(bind(server, (struct sockaddr*)&address, sizeof address) == 0);
    CHECK(getsockname(server, (struct sockaddr*)&address, &address_size) == 0);
  }
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  BY_LEADER(rank == 0 || bind(server, (struct sockaddr*)&address, sizeof address) == 0);
  if (rank != leader)
    CHECK(bind(server, (struct sockaddr*)&address, sizeof address) == -1 && errno == EADDRINUSE);
  serve(server, &address, sizeof address);
}

static const struct {
  const char* name;
  void (*check)(void);
} kThings[] = {{"segment", segment},   {"file", file},          {"semaphore", semaphore},
               {"system-v", system_v}, {"socket", socket_path}, {"abstract-socket", abstract_socket},
               {"port", port}};

int main(int argc, char** argv) {
  start(&argc, &argv);
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Allreduce(&rank, &leader, 1, MPI_INT, MPI_MIN, host);
  CHECK(leader == rank / 2 * 2);
  for (int i = 2; i < argc; ++i) {
    size_t thing = 0;
    while (strcmp(kThings[thing].name, argv[i]) != 0) CHECK(++thing < COUNT(kThings));
    name = unique_name("/");
    key = unique_number();
    printf("name %s\n", name.text + 1);
    kThings[thing].check();
  }
  MPI_Finalize();
}

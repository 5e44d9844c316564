// Rank 0 waits outside MPI for what rank 1 does after some work. Usage: meetings PACE CASE MEANS...
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "meeting.h"

enum { kMoreThanAnyBuffer = 16 << 20, kUnsupported = 77 };

static Name path;
static int channel, listener;
static FILE* stream;
static struct {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  pthread_barrier_t barrier;
  sem_t semaphore;
  volatile int flag;
} * shared;

// Memory.

static void make_objects(void) {
  shared = shared_page();
  if (rank != 0) return;
  pthread_mutexattr_t of_mutex;
  pthread_condattr_t of_condition;
  pthread_barrierattr_t of_barrier;
  pthread_mutexattr_init(&of_mutex);
  pthread_condattr_init(&of_condition);
  pthread_barrierattr_init(&of_barrier);
  pthread_mutexattr_setpshared(&of_mutex, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_settype(&of_mutex, PTHREAD_MUTEX_ERRORCHECK);
  pthread_condattr_setpshared(&of_condition, PTHREAD_PROCESS_SHARED);
  pthread_barrierattr_setpshared(&of_barrier, PTHREAD_PROCESS_SHARED);
  CHECK(pthread_mutex_init(&shared->mutex, &of_mutex) == 0);
  CHECK(pthread_cond_init(&shared->condition, &of_condition) == 0);
  CHECK(pthread_barrier_init(&shared->barrier, &of_barrier, 2) == 0);
  CHECK(sem_init(&shared->semaphore, 1, 0) == 0);
}

static void make_system_v_segment(void) {
  const int id = shmget(unique_number(), sizeof *shared, IPC_CREAT | 0600);
  CHECK(id >= 0 && (long)(shared = shmat(id, NULL, 0)) != -1);
  barrier();
  if (rank == 0) CHECK(shmctl(id, IPC_RMID, NULL) == 0);
}

static void set_flag(void) { shared->flag = 1; }

static void spin(void) {
  while (!shared->flag) continue;
}

static void spin_and_count(void) {
  static volatile long turns;
  while (!shared->flag) turns = turns + 1;
}

static void spin_and_yield(void) {
  while (!shared->flag) sched_yield();
}

static void spin_and_sleep(void) {
  while (!shared->flag) usleep(100);
}

static void wait_for_condition(void) {
  CHECK(pthread_mutex_lock(&shared->mutex) == 0);
  while (!shared->flag) CHECK(pthread_cond_wait(&shared->condition, &shared->mutex) == 0);
  CHECK(pthread_mutex_unlock(&shared->mutex) == 0);
}

static int wait_for_condition_for(double seconds) {
  const struct timespec end = deadline_in(seconds);
  int error = pthread_mutex_lock(&shared->mutex);
  while (!shared->flag && error == 0)
    error = pthread_cond_timedwait(&shared->condition, &shared->mutex, &end);
  CHECK(pthread_mutex_unlock(&shared->mutex) == 0);
  return error;
}

static void wait_for_condition_in_time(void) { CHECK(wait_for_condition_for(60) == 0); }

static void signal_condition(void) {
  CHECK(pthread_mutex_lock(&shared->mutex) == 0);
  set_flag();
  CHECK(pthread_cond_signal(&shared->condition) == 0 && pthread_mutex_unlock(&shared->mutex) == 0);
}

static void join_barrier(void) { CHECK(pthread_barrier_wait(&shared->barrier) <= 0); }
static void wait_for_semaphore(void) { CHECK(sem_wait(&shared->semaphore) == 0); }
static void post_semaphore(void) { CHECK(sem_post(&shared->semaphore) == 0); }

static void wait_for_futex(void) {
  while (!shared->flag) syscall(SYS_futex, &shared->flag, FUTEX_WAIT, 0, NULL);
}

static void wake_futex(void) {
  set_flag();
  CHECK(syscall(SYS_futex, &shared->flag, FUTEX_WAKE, 1) >= 0);
}

// Message queues.

static struct {
  long type;
  char letter;
} message;

static void make_system_v_queue(void) { CHECK((channel = msgget(unique_number(), IPC_CREAT | 0600)) >= 0); }

static void receive_system_v(void) {
  const ssize_t count = msgrcv(channel, &message, 1, 2, 0);
  CHECK(msgctl(channel, IPC_RMID, NULL) == 0 && count == 1 && message.letter == 'b');
}

static void send_system_v(void) {
  for (message.type = 1, message.letter = 'a'; message.type <= 2; ++message.type, ++message.letter)
    CHECK(msgsnd(channel, &message, 1, 0) == 0);
}

static void make_posix_queue(void) {
  path = unique_name("/");
  struct mq_attr attributes = {.mq_maxmsg = 1, .mq_msgsize = 1};
  channel = mq_open(path.text, O_RDWR | O_CREAT, 0600, &attributes);
  if (channel < 0 && errno == ENOSYS) exit(kUnsupported);
  CHECK(channel >= 0);
  barrier();
  if (rank == 0) CHECK(mq_unlink(path.text) == 0);
}

static void receive_posix(void) {
  CHECK(mq_receive(channel, &message.letter, 1, NULL) == 1 && message.letter == 'x');
}
static void send_posix(void) { CHECK(mq_send(channel, "x", 1, 0) == 0); }

static void overfill_posix(void) {
  send_posix();
  send_posix();
}

// FIFOs and sockets.

static void make_name(void) { path = unique_name(""); }

static void make_fifo(void) {
  make_name();
  if (rank == 0) CHECK(mkfifo(path.text, 0600) == 0);
  barrier();
}

static void open_to_read(void) { CHECK((channel = open(path.text, O_RDONLY)) >= 0); }
static void open_to_write(void) { CHECK((channel = open(path.text, O_WRONLY)) >= 0); }

static void make_open_fifo(void) {
  make_fifo();
  rank == 0 ? open_to_read() : open_to_write();
}

static void make_fifo_to_write(void) {
  make_fifo();
  rank == 0 ? open_to_write() : open_to_read();
}

static void make_fifo_stream(void) {
  make_fifo();
  CHECK(stream = fopen(path.text, rank == 0 ? "r" : "w"));
}

static struct sockaddr_storage address;
static socklen_t address_size;

static void bind_on_rank_0(int family, int type) {
  make_name();
  address = (struct sockaddr_storage){.ss_family = family};
  if (family == AF_UNIX) strcpy(((struct sockaddr_un*)&address)->sun_path, path.text);
  if (family == AF_INET) ((struct sockaddr_in*)&address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t room = address_size = family == AF_UNIX ? sizeof(struct sockaddr_un) : sizeof(struct sockaddr_in);
  CHECK((listener = channel = socket(family, type, 0)) >= 0);
  if (rank == 0) {
    CHECK(bind(listener, (struct sockaddr*)&address, address_size) == 0);
    CHECK(getsockname(listener, (struct sockaddr*)&address, &room) == 0);
    CHECK(type == SOCK_DGRAM || listen(listener, 1) == 0);
  }
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void accept_client(void) { CHECK((channel = accept(listener, NULL, NULL)) >= 0); }
static void connect_to_server(void) {
  CHECK(connect(channel, (struct sockaddr*)&address, address_size) == 0);
}
static void make_unix_listener(void) { bind_on_rank_0(AF_UNIX, SOCK_STREAM); }
static void make_tcp_listener(void) { bind_on_rank_0(AF_INET, SOCK_STREAM); }

static void make_unix(void) {
  make_unix_listener();
  rank == 0 ? accept_client() : connect_to_server();
}

static void make_tcp(void) {
  make_tcp_listener();
  rank == 0 ? accept_client() : connect_to_server();
}

static void make_udp(void) {
  bind_on_rank_0(AF_INET, SOCK_DGRAM);
  if (rank == 1) connect_to_server();
}

static char letter;

static void read_letter(void) { CHECK(read(channel, &letter, 1) == 1 && letter == 'x'); }
static void write_letter(void) { CHECK(write(channel, "x", 1) == 1); }
static void receive_letter(void) { CHECK(recv(channel, &letter, 1, 0) == 1 && letter == 'x'); }
static void send_letter(void) { CHECK(send(channel, "x", 1, 0) == 1); }
static void read_end(void) { CHECK(read(channel, &letter, 1) == 0); }
static void close_channel(void) { CHECK(close(channel) == 0); }
static void get_letter(void) { CHECK(fgetc(stream) == 'x'); }
static void put_letter(void) { CHECK(fputc('x', stream) == 'x' && fflush(stream) == 0); }

static void keep_receiving(void) {
  while (recv(channel, &letter, 1, MSG_DONTWAIT) != 1) CHECK(errno == EAGAIN);
}

static void write_much(void) {
  char* data = malloc(kMoreThanAnyBuffer);
  for (int i = 0; i < kMoreThanAnyBuffer; i += 4096) data[i] = (char)(i / 4096);
  CHECK(write(channel, data, kMoreThanAnyBuffer) == kMoreThanAnyBuffer);
  free(data);
}

static void read_much(void) {
  char* data = malloc(kMoreThanAnyBuffer);
  for (ssize_t done = 0, count = 0; done < kMoreThanAnyBuffer; done += count)
    CHECK((count = read(channel, data + done, kMoreThanAnyBuffer - done)) > 0);
  for (int i = 0; i < kMoreThanAnyBuffer; i += 4096) CHECK(data[i] == (char)(i / 4096));
  free(data);
}

static int poll_for(int milliseconds) {
  struct pollfd wanted = {channel, POLLIN, 0};
  const int ready = poll(&wanted, 1, milliseconds);
  CHECK(ready == (wanted.revents == POLLIN));
  return ready;
}

static void wait_in_poll(void) { CHECK(poll_for(-1) == 1); }

static void keep_polling(void) {
  while (poll_for(0) == 0) continue;
}

static void wait_in_select(void) {
  fd_set set;
  FD_ZERO(&set);
  FD_SET(channel, &set);
  CHECK(select(channel + 1, &set, NULL, NULL, &(struct timeval){60, 0}) == 1);
}

static void wait_in_epoll(void) {
  const int set = epoll_create1(0);
  struct epoll_event event = {EPOLLIN, {.fd = channel}};
  CHECK(epoll_ctl(set, EPOLL_CTL_ADD, channel, &event) == 0);
  CHECK(epoll_wait(set, &event, 1, -1) == 1 && event.data.fd == channel);
}

// Files.

static void create_file(void) { CHECK((channel = open(path.text, O_RDWR | O_CREAT, 0600)) >= 0); }

static void make_file(void) {
  make_name();
  create_file();
}

static void remove_file(void) { CHECK(unlink(path.text) == 0); }

static void print_to_file(void) {
  CHECK((stream = fopen(path.text, "a")) && fputc('x', stream) == 'x' && fclose(stream) == 0);
}

static void spin_on_access(void) {
  while (access(path.text, F_OK) != 0) continue;
}

static void sleep_on_access(void) {
  while (access(path.text, F_OK) != 0) usleep(100);
}

static void spin_on_removal(void) {
  while (access(path.text, F_OK) == 0) continue;
}

static void spin_on_stat(void) {
  for (struct stat status; stat(path.text, &status) != 0;) continue;
}

static void spin_on_size(void) {
  for (struct stat status = {0}; status.st_size == 0;) CHECK(stat(path.text, &status) == 0);
}

static void spin_on_fstat(void) {
  for (struct stat status = {0}; status.st_size == 0;) CHECK(fstat(channel, &status) == 0);
}

static void spin_on_fopen(void) {
  while (!(stream = fopen(path.text, "r"))) continue;
}

static void spin_on_read(void) {
  while (read(channel, &letter, 1) == 0) continue;
}

static void spin_on_pread(void) {
  while (pread(channel, &letter, 1, 0) == 0) continue;
}

static void spin_on_contents(void) {
  for (int first = EOF; first != 'x'; fclose(stream)) {
    CHECK(stream = fopen(path.text, "r"));
    first = fgetc(stream);
  }
}

static void wait_in_child(void) {
  char command[128];
  snprintf(command, sizeof command, "until [ -e %s ]; do sleep 0.01; done", path.text);
  CHECK(system(command) == 0);
}

typedef struct {
  const char* name;
  void (*make)(void);
  void (*wait)(void);
  void (*end_wait)(void);
  enum { kBlocks, kPolls } manner;
} Means;

static const Means kMeans[] = {
    {"condition", make_objects, wait_for_condition, signal_condition, kBlocks},
    {"timed-condition", make_objects, wait_for_condition_in_time, signal_condition, kBlocks},
    {"barrier", make_objects, join_barrier, join_barrier, kBlocks},
    {"semaphore", make_objects, wait_for_semaphore, post_semaphore, kBlocks},
    {"futex", make_objects, wait_for_futex, wake_futex, kBlocks},
    {"spin", make_objects, spin, set_flag, kPolls},
    {"counting-spin", make_objects, spin_and_count, set_flag, kPolls},
    {"yielding-spin", make_objects, spin_and_yield, set_flag, kPolls},
    {"sleeping-spin", make_objects, spin_and_sleep, set_flag, kPolls},
    {"system-v-spin", make_system_v_segment, spin, set_flag, kPolls},
    {"system-v-queue", make_system_v_queue, receive_system_v, send_system_v, kBlocks},
    {"posix-queue", make_posix_queue, receive_posix, send_posix, kBlocks},
    {"full-posix-queue", make_posix_queue, overfill_posix, receive_posix, kBlocks},
    {"fifo-reader", make_fifo, open_to_read, open_to_write, kBlocks},
    {"fifo-writer", make_fifo, open_to_write, open_to_read, kBlocks},
    {"fifo", make_open_fifo, read_letter, write_letter, kBlocks},
    {"fifo-end", make_open_fifo, read_end, close_channel, kBlocks},
    {"fifo-stream", make_fifo_stream, get_letter, put_letter, kBlocks},
    {"full-fifo", make_fifo_to_write, write_much, read_much, kBlocks},
    {"unix-accept", make_unix_listener, accept_client, connect_to_server, kBlocks},
    {"tcp-accept", make_tcp_listener, accept_client, connect_to_server, kBlocks},
    {"unix", make_unix, receive_letter, send_letter, kBlocks},
    {"tcp", make_tcp, read_letter, write_letter, kBlocks},
    {"udp", make_udp, receive_letter, send_letter, kBlocks},
    {"tcp-end", make_tcp, read_end, close_channel, kBlocks},
    {"full-unix", make_unix, write_much, read_much, kBlocks},
    {"full-tcp", make_tcp, write_much, read_much, kBlocks},
    {"poll", make_open_fifo, wait_in_poll, write_letter, kBlocks},
    {"select", make_tcp, wait_in_select, send_letter, kBlocks},
    {"epoll", make_unix, wait_in_epoll, send_letter, kBlocks},
    {"poll-spin", make_unix, keep_polling, send_letter, kPolls},
    {"recv-spin", make_unix, keep_receiving, send_letter, kPolls},
    {"access", make_name, spin_on_access, create_file, kPolls},
    {"sleeping-access", make_name, sleep_on_access, create_file, kPolls},
    {"removal", make_file, spin_on_removal, remove_file, kPolls},
    {"stat", make_name, spin_on_stat, create_file, kPolls},
    {"fopen", make_name, spin_on_fopen, print_to_file, kPolls},
    {"size", make_file, spin_on_size, write_letter, kPolls},
    {"fstat", make_file, spin_on_fstat, write_letter, kPolls},
    {"read", make_file, spin_on_read, write_letter, kPolls},
    {"pread", make_file, spin_on_pread, write_letter, kPolls},
    {"contents", make_file, spin_on_contents, print_to_file, kPolls},
    {"child", make_name, wait_in_child, create_file, kPolls},
};

static void* wait_for(void* means) {
  ((const Means*)means)->wait();
  return NULL;
}

static void meet(const Means* means, int in_thread) {
  const double began = now();
  double due = 0;
  if (rank == 1) {
    work();
    due = now();
    means->end_wait();
  } else if (in_thread) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for, (void*)means) == 0 && pthread_join(thread, NULL) == 0);
  } else {
    means->wait();
  }
  const double ended = now();
  // So the wait must be ended by the deed itself, and not by the next call of MPI.
  if (rank == 1) work();
  MPI_Bcast(&due, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  if (rank != 0) return;
  if (pace == kSleep) CHECK_NEAR(due - began, work_time, 2e-5);
  CHECK_END(ended, due, means->manner == kPolls ? ended - began : 0);
}

static void time_out(const Means* means) {
  const double began = now();
  if (means->wait == wait_for_condition) CHECK(wait_for_condition_for(work_time) == ETIMEDOUT);
  if (means->wait == wait_in_poll) CHECK(poll_for((int)(1e3 * work_time)) == 0);
  if (means->wait == receive_posix) {
    const struct timespec end = deadline_in(work_time);
    CHECK(mq_timedreceive(channel, &letter, 1, NULL, &end) == -1 && errno == ETIMEDOUT);
  }
  if (means->wait == receive_letter) {
    const struct timeval span = {0, (long)(1e6 * work_time)};
    CHECK(setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span) == 0);
    CHECK(recv(channel, &letter, 1, 0) == -1 && errno == EAGAIN);
  }
  // The kernel counts a socket's timeout in ticks, of up to 10 ms.
  CHECK_END(now(), began + work_time - (pace == kReal ? 0.01 : 0), 0);
}

int main(int argc, char** argv) {
  start(&argc, &argv);
  CHECK(size == 2);
  for (int i = 3; i < argc; ++i) {
    const Means* means = kMeans;
    while (strcmp(means->name, argv[i]) != 0) CHECK(++means < kMeans + COUNT(kMeans));
    means->make();
    barrier();
    if (strcmp(argv[2], "deadlock") == 0) {
      if (rank == 0) means->wait();
    } else if (strcmp(argv[2], "timeout") == 0) {
      if (rank == 0) time_out(means);
    } else {
      meet(means, strcmp(argv[2], "thread") == 0);
    }
    barrier();
  }
  MPI_Finalize();
}

// For opening with RTLD_DEEPBIND.
#include <sys/time.h>
#include <unistd.h>

double seconds_of_sleep(unsigned microseconds) {
  struct timeval before, after;
  gettimeofday(&before, NULL);
  usleep(microseconds);
  gettimeofday(&after, NULL);
  return (double)(after.tv_sec - before.tv_sec) + 1e-6 * (double)(after.tv_usec - before.tv_usec);
}

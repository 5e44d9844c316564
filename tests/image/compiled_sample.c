// Built with several sets of flags, each under its own name, to meet the prologues that compilers really
// write.
#ifndef SAMPLE
#define SAMPLE sum
#endif

long SAMPLE(long count, const long* values) {
  long sum = 0;
  for (long i = 0; i < count; ++i) sum += values[i];
  return sum;
}

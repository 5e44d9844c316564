// A library to be opened from a thread.
static int total = 10;
static __thread int own_total = 20;

int add(int amount) { return total += amount; }
int add_to_own(int amount) { return own_total += amount; }

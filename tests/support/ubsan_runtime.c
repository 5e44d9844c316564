// Takes the place of UBSan's runtime in the build of the shim that scripts/sanitize makes.
//
// GCC's own runtime cannot live there. It needs libc, before which the shim starts; it interposes sigaction,
// as the shim does; and the descriptors that it prints to belong to whichever rank runs. A bare trap would
// pass for a crash of the program, which some tests expect.
//
// So this one has no state and calls nothing. It names the fault and its line, on stderr and in the file
// REPORTS, which shows it even if the test accepts any ending. Then it ends the process.
#include <fcntl.h>
#include <sys/syscall.h>

#ifndef REPORTS
#define REPORTS "ubsan-reports.txt"
#endif

// No test expects this status.
enum { kStatusAfterReport = 86 };

// The first argument of every handler begins with one.
struct Place {
  const char* file;
  unsigned line;
};

struct Text {
  char letters[512];
  long length;
};

static long system_call(long number, long first, long second, long third) {
  long result;
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return result;
}

static void add_letter(struct Text* text, char letter) {
  if (text->length < (long)sizeof text->letters) text->letters[text->length++] = letter;
}

static void add_words(struct Text* text, const char* words) {
  while (*words) add_letter(text, *words++);
}

static void add_number(struct Text* text, unsigned number) {
  if (number >= 10) add_number(text, number / 10);
  add_letter(text, (char)('0' + number % 10));
}

static void report_fault(const struct Place* place, const char* fault) {
  struct Text text;
  text.length = 0;
  add_words(&text, place->file ? place->file : "?");
  add_letter(&text, ':');
  add_number(&text, place->line);
  add_words(&text, ": undefined behaviour: ");
  add_words(&text, fault);
  add_letter(&text, '\n');

  const long reports = system_call(SYS_open, (long)REPORTS, O_WRONLY | O_CREAT | O_APPEND, 0666);
  system_call(SYS_write, reports, (long)text.letters, text.length);
  system_call(SYS_write, 2, (long)text.letters, text.length);
  system_call(SYS_exit_group, kStatusAfterReport, 0, 0);
}

#define HANDLER(name, fault) \
  void __ubsan_handle_##name(const struct Place* place) { report_fault(place, fault); }

HANDLER(add_overflow_abort, "a signed addition overflows")
HANDLER(builtin_unreachable, "unreachable code is reached")
HANDLER(divrem_overflow_abort, "a division is by zero, or overflows")
HANDLER(float_cast_overflow_abort, "a floating-point value does not fit the integer that it is converted to")
HANDLER(invalid_builtin_abort, "a builtin that counts zero bits is given zero")
HANDLER(load_invalid_value_abort, "a bool or an enum holds no value of its type")
HANDLER(missing_return, "a function ends without returning its value")
HANDLER(mul_overflow_abort, "a signed multiplication overflows")
HANDLER(negate_overflow_abort, "a negation overflows")
HANDLER(nonnull_arg_abort, "an argument that must not be null is null")
HANDLER(nonnull_return_v1_abort, "a result that must not be null is null")
HANDLER(out_of_bounds_abort, "an index is out of bounds")
HANDLER(pointer_overflow_abort, "pointer arithmetic wraps around")
HANDLER(shift_out_of_bounds_abort, "a shift is out of range")
HANDLER(sub_overflow_abort, "a signed subtraction overflows")
HANDLER(type_mismatch_v1_abort, "a pointer is null, misaligned, or to too small an object")
HANDLER(vla_bound_not_positive_abort, "the length of an array is not positive")

// What the recorder and emureplay ask of the shim, which exports it as `emu_replay_calls`. Unlike emu.h this
// is no public interface: the three are built and installed together.
#pragma once

#include <stdint.h>

#define EMU_RECORD_VARIABLE "EMURUN_RECORD"
#define EMU_TRACE_MAGIC "emurun-trace"
#define EMU_TRACE_FILE "%s/rank-%d.txt"
#define EMU_UNFINISHED_FOLDER "unfinished"
#define EMU_TRACE_VERSION 2

// With this variable set, the recorder writes a lesson for emuscale in place of a recording. The actions are
// the same, but each line starts with its call site and the time before it; see emutools/scale/lesson.py.
#define EMU_LESSON_VARIABLE "EMURUN_LESSON"
#define EMU_LESSON_MAGIC "emurun-lesson"

// In seconds since any origin.
struct emu_reading {
  double elapsed;
  double slept;      // the part of it that no faster core would shorten
  double surcharge;  // the part that the host's other ranks and its noise have added
  double traffic;    // to and from memory, in bytes
};

struct emu_call_site {
  uint64_t number;          // the same in every run of the program
  const char* description;  // null if some rank has been given it before
};

enum { EMU_NO_SITE = -1 };

// An instruction of the recorded program.
struct emu_place {
  const char* object;  // its file, without the folder; empty for generated code
  uint64_t offset;
};

// What is unknown is empty, or 0.
struct emu_source {
  const char* function;
  const char* file;
  int line;
};

// What a rank's work depends on. Each is 0 if the platform does not say.
struct emu_seat {
  double core_speed;
  double cache_of_rank;
  double cache_of_host;
};

struct emu_replay_calls {
  int (*is_rank)(void);
  const char* (*record_folder)(void);
  const char* (*platform_name)(void);
  double (*relative_speed)(void);
  // Between these two the rank's code is not measured, and must not wait for another rank. Both are free.
  void (*stop_clock)(struct emu_reading* now);
  void (*restart_clock)(void);
  struct emu_call_site (*call_site)(void);  // with the clock stopped
  // With the clock stopped. A place always has the same `object` pointer, and emurun writes its source.
  struct emu_place (*place_of_call)(const void* return_address);
  // A replay's sites, which all ranks share. The rank's calls count as made at the one it last went to,
  // which may be EMU_NO_SITE.
  int (*number_site)(const char* call, struct emu_place place);
  void (*go_to_site)(int number);
  void (*name_place)(struct emu_place place, struct emu_source source);
  struct emu_seat (*seat)(void);
  void (*compute)(double work);
  void (*compute_as_measured)(double work, double traffic);
  void (*compute_flops)(double flops);
  void (*sleep)(double seconds);
  void (*notice)(const char* message);  // once, however many ranks say it
  void (*fail)(int status, const char* message);
  void (*interrupt)(int status, const char* message);  // the same, but the other results are written
};

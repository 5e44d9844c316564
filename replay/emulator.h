// What the recorder and emureplay ask of the shim, which exports it as `emu_replay_calls`. Unlike emu.h this
// is no public interface: the three are built and installed together.
#pragma once

#define EMU_RECORD_VARIABLE "EMURUN_RECORD"
#define EMU_TRACE_MAGIC "emurun-trace"
#define EMU_TRACE_FILE "%s/rank-%d.txt"
#define EMU_UNFINISHED_FOLDER "unfinished"
#define EMU_TRACE_VERSION 1

// In seconds since any origin.
struct emu_reading {
  double elapsed;
  double slept;  // the part of it that no faster core would shorten
};

struct emu_replay_calls {
  int (*is_rank)(void);
  const char* (*record_folder)(void);
  const char* (*platform_name)(void);
  double (*relative_speed)(void);
  // Between these two the rank's code is not measured, and must not wait for another rank. Both are free.
  void (*stop_clock)(struct emu_reading* now);
  void (*restart_clock)(void);
  void (*compute)(double work);
  void (*compute_flops)(double flops);
  void (*sleep)(double seconds);
  void (*notice)(const char* message);  // once, however many ranks say it
  void (*fail)(int status, const char* message);
  void (*interrupt)(int status, const char* message);  // the same, but the other results are written
};

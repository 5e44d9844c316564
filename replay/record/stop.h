#pragma once

#define EXPORT __attribute__((visibility("default")))

// Ends the whole run. The message gives the cause and the remedy.
__attribute__((noreturn, format(printf, 1, 2))) void stop_recording(const char* format, ...);

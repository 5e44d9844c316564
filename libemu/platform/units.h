// Reads values with units, whatever the locale. All spellings of one value give the same bits.
//
// Each function throws an InputError that quotes the text and gives the remedy; the caller adds where the
// text came from. Signs are kept, so ranges are the caller's business too. Zero needs no unit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libemu/base/quantities.h"

namespace emu {

enum class BareNumber { Refused, InSeconds };

// "5.2us", "5.2 µs", "1.029e-11 s", "2 min".
Seconds parse_time(std::string_view text, BareNumber bare = BareNumber::Refused);

// What "us", "usec" or "min" stands for.
std::optional<Seconds> time_unit(std::string_view name);

// "0.12 ns/B", "1 us/KiB", or a plain time.
Seconds parse_time_per_byte(std::string_view text);

// "65536", "64KiB", "1.5 GB". A lone K, M, G or T is binary, as for dd.
Bytes parse_size(std::string_view text);

// "56Gbps", "56 Gbit/s", "7 GB/s", "7GBps".
BytesPerSecond parse_bandwidth(std::string_view text);

// "350 W", "1.2 kW". In watts.
double parse_power(std::string_view text);

// Text pasted from a paper has no-break or thin spaces before its units.
std::string with_plain_spaces(std::string_view text);

}  // namespace emu

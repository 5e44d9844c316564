#include "preload/bindings/blas/sampled_routine.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <vector>

#include "libemu/base/pages.h"
#include "libemu/memory/address_spaces.h"
#include "preload/bindings/blas/stand_ins.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

using Word = std::int64_t;

// The most that a routine takes in integer registers and on the stack, with the lengths of Fortran's strings.
constexpr std::size_t kMostWords = 15;
constexpr Word kPage = kPageBytes;
// A rehearsal does no more work than this: tenths of a second, on operands far larger than a cache.
constexpr double kMostProducts = 0x1p32, kMostElements = 0x1p25;
// In elements. Beyond this every column has pages of its own, and a longer stride changes little.
constexpr Word kLongStride = 16384;

template <typename T>
T* as_pointer(Word word) {
  return reinterpret_cast<T*>(word);
}

// `lines` runs of `length` adjacent elements.
struct Array {
  std::size_t parameter;
  Word length, lines, stride;
  bool is_written;

  Word span() const { return (lines - 1) * std::abs(stride) + length; }

  // Keeps the remainder, since strides near a power of two crowd into few sets of a cache.
  void shorten_stride() {
    const Word least = std::max(length, kLongStride);
    if (stride > least) stride = least + (stride - least) % kPage;
  }
};

class Arguments {
 public:
  Arguments(const Signature& signature, std::span<const Word> words)
      : signature_(signature), roles_(signature.roles), words_(words) {}

  bool is_banded() const { return roles_.find('w') != std::string_view::npos; }

  // Transposing or striding may change a kernel's speed several times over.
  std::uint16_t variant() const {
    unsigned bits = 0;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      if (std::string_view("LSUTtD").find(roles_[i]) != std::string_view::npos)
        bits = bits << 2 | choice_at(i);
      if (roles_[i] == 'V') bits = bits << 1 | (integer_at(i + 1) != 1 ? 1 : 0);
    }
    return bits << 1 | (signature_.is_fortran ? 1 : 0);
  }

  bool has_folded_array() const {
    return std::ranges::any_of(
        arrays(), [&](const Array& array) { return address_spaces().folding().owns(address_of(array)); });
  }

  // The first call of each rank may find its output unmapped. That is not the cost of the calls to come.
  void touch_output() const {
    for (Array array : arrays()) {
      if (array.stride == array.length) array = {array.parameter, array.span(), 1, 0, array.is_written};
      const Word bytes = array.length * signature_.element_bytes;
      // Touching shorter lines would bring much of them into the cache.
      if (!array.is_written || bytes < kPage / 4 || array.stride < 0) continue;
      for (Word line = 0; line < array.lines; ++line) {
        volatile char* start = address_of(array) + line * array.stride * signature_.element_bytes;
        for (Word at = 0; at < bytes + kPage - 1; at += kPage) {
          volatile char& byte = start[std::min(at, bytes - 1)];
          byte = static_cast<char>(byte);
        }
      }
    }
  }

  // Cuts the longest dimensions down to what a rehearsal can afford, and returns the share of the work left.
  double shorten(double work) {
    const double whole = product();
    const double most = signature_.level == 3 ? kMostProducts : kMostElements;
    const auto is_too_long = [&](Array array) {
      array.shorten_stride();
      return static_cast<std::size_t>(array.span()) > kLargestStandIn / signature_.element_bytes;
    };
    while (work * product() / whole > most || std::ranges::any_of(arrays(), is_too_long)) {
      constexpr Word kUnrolled = 64;
      const Word longest = std::max({size('m'), size('n'), size('k')});
      if (longest <= kUnrolled) break;
      limit_ = std::max(longest * 15 / 16 / kUnrolled, Word{1}) * kUnrolled;
    }
    return product() / whole;
  }

  void rehearse(void* function, SampledCall& call, double share) const {
    std::array<Word, kMostWords> values{};
    for (std::size_t i = 0; i < roles_.size(); ++i) values.at(i) = is_size(i) ? size(roles_[i]) : words_[i];
    std::array<bool, kMostWords> is_changed{};
    for (Array array : arrays()) {
      array.shorten_stride();
      values[array.parameter] =
          as_word(stand_in(address_of(array), array.span() * signature_.element_bytes, array.is_written));
      if (roles_[array.parameter] == 'P') continue;
      values[array.parameter + 1] = array.stride;
      is_changed[array.parameter + 1] = true;
    }

    // Below level 3, alpha tends to come from the data. Garbage is often 0 or 1, which lets a library return.
    static constexpr float kSingle[] = {-1, 0};
    static constexpr double kDouble[] = {-1, 0};
    const bool is_single = signature_.real_bytes == sizeof(float);
    std::array<Word, kMostWords> integers{};
    integers.fill(1);  // what is left over serves as the lengths of Fortran's strings
    std::array<double, 2> reals{};
    std::size_t next_integer = 0, next_real = 0;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      Word word = values[i];
      if (signature_.is_fortran && (is_size(i) || is_changed[i])) word = as_word(&values[i]);
      if (signature_.level < 3 && roles_[i] == 'A') word = is_single ? as_word(kSingle) : as_word(kDouble);
      if (signature_.level < 3 && roles_[i] == 'a')
        word = is_single ? as_word(kSingle[0]) : as_word(kDouble[0]);
      if (roles_[i] == 'a' || roles_[i] == 'f')
        reals.at(next_real++) = std::bit_cast<double>(word);
      else
        integers[next_integer++] = word;
    }
    // On x86-64 the two kinds of argument fill their places independently, and a routine ignores any extras.
    const auto invoke = [&](auto... words) {
      reinterpret_cast<void (*)(double, double, decltype(words)...)>(function)(reals[0], reals[1], words...);
    };
    call.rehearse([&] { std::apply(invoke, integers); }, share);
  }

 private:
  bool is_size(std::size_t i) const { return roles_[i] == 'm' || roles_[i] == 'n' || roles_[i] == 'k'; }
  char* address_of(const Array& array) const { return as_pointer<char>(words_[array.parameter]); }
  int integer_at(std::size_t i) const {
    return signature_.is_fortran ? *as_pointer<const int>(words_[i]) : static_cast<int>(words_[i]);
  }

  // Counted from 1 in the order of CBLAS's enumerations, which start at 101, 111, 121 and so on.
  unsigned choice_at(std::size_t i) const {
    if (!signature_.is_fortran) return static_cast<unsigned>(words_[i]) % 10 & 3;
    const char role = roles_[i];
    const std::string_view letters = role == 'S' ? "lr" : role == 'U' ? "ul" : role == 'D' ? "nu" : "ntc";
    return letters.find(static_cast<char>(*as_pointer<const char>(words_[i]) | ' ')) + 1;
  }

  bool is_first_choice(char role) const {
    const std::size_t i = roles_.find(role);
    return i == std::string_view::npos || choice_at(i) == 1;
  }

  Word size(char name) const {
    if (name == 'o') name = is_first_choice('S') ? 'm' : 'n';
    const std::size_t i = roles_.find(name);
    return i == std::string_view::npos ? 1 : std::min<Word>(integer_at(i), limit_);
  }

  double product() const {
    double product = 1;
    for (const char name : std::string_view(signature_.work)) product *= static_cast<double>(size(name));
    return product;
  }

  std::vector<Array> arrays() const {
    std::vector<Array> found;
    const char* letters = signature_.arrays;
    for (std::size_t i = roles_.find_first_of("MPV"); i != std::string_view::npos;
         i = roles_.find_first_of("MPV", i + 1), letters += 4) {
      Word rows = size(letters[0]), columns = size(letters[1]);
      if (!is_first_choice(letters[2])) std::swap(rows, columns);
      const bool is_written = letters[3] == 'w';
      if (roles_[i] == 'V') {
        found.push_back({i, 1, rows, integer_at(i + 1), is_written});
      } else if (roles_[i] == 'P') {
        found.push_back({i, rows * (rows + 1) / 2, 1, 0, is_written});
      } else {
        if (!signature_.is_fortran && is_first_choice('L')) std::swap(rows, columns);
        const Word stride = integer_at(i + 1);
        found.push_back({i, is_banded() ? stride : std::min(rows, stride), columns, stride, is_written});
      }
    }
    return found;
  }

  const Signature& signature_;
  std::string_view roles_;
  std::span<const Word> words_;
  Word limit_ = INT32_MAX;  // of every size
};

}  // namespace

SampledRoutine::SampledRoutine(const Target& target, KernelShape shape, std::span<const Word> words,
                               bool may_be_garbage) {
  if (inside_sample()) return;
  Arguments arguments(target.signature, words);
  {
    const EmulatorScope scope;
    if (!target.samples) target.samples = &samples_of(target.kernel.name(), arguments.is_banded());
    SampledCall call(*target.samples, shape, arguments.variant());
    // An empty product still scales its output, and skipping it would spoil results for no gain.
    const bool is_empty = shape.m <= 0 || shape.n <= 0 || shape.k <= 0;
    is_real_ = (is_empty || call.wants_sample()) && !arguments.has_folded_array();
    if (!is_real_) {
      if (call.wants_sample())
        arguments.rehearse(target.function, call, arguments.shorten(target.samples->work(shape)));
      call.skip(target.kernel.traffic(shape));
      return;
    }
    if (!is_empty) {
      // Those page faults are the rank's, so under --compute measure it pays for them.
      const ApplicationScope faults;
      arguments.touch_output();
    }
    timed_ = call;
  }
  if (may_be_garbage) arithmetic_.emplace();
  const EmulatorScope scope;
  timed_->start();
}

SampledRoutine::~SampledRoutine() {
  if (!timed_) return;
  const EmulatorScope scope;
  timed_->stop();
}

}  // namespace emu::shim

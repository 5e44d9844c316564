// Under `--kernels sample`, HPL's routines that move rows are part of the time to predict: they miss the
// cache at every element. Their first calls are rehearsed on stand-ins, with the real lists of rows.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>

#include "libemu/base/error.h"
#include "preload/bindings/blas/sampled_call.h"
#include "preload/bindings/blas/stand_ins.h"
#include "preload/core/sides.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

using Word = std::intptr_t;
constexpr std::size_t kMostParameters = 12;
using Words = std::array<Word, kMostParameters>;

struct Mover {
  std::string_view name;
  // A letter for each parameter:
  //   e m n    rows exchanged, rows moved, and columns
  //   N M B    an array of n columns, of m, or of as many as a block has
  //   i        the stride of the array before it
  //   x        the first row of the next array, which holds row numbers that came in a message
  //   p        a list of rows
  std::string_view roles;
};

constexpr Mover kMovers[] = {
    {"HPL_dlacpy", "mnNiNi"},          {"HPL_dlatcpy", "mnMiNi"},     {"HPL_dlaswp00N", "mnNip"},
    {"HPL_dlaswp01N", "mnNiNipp"},     {"HPL_dlaswp01T", "mnNiBipp"}, {"HPL_dlaswp02N", "mnNixMipp"},
    {"HPL_dlaswp03N", "mnNixMi"},      {"HPL_dlaswp03T", "mnBixMi"},  {"HPL_dlaswp04N", "emnNiNixMipp"},
    {"HPL_dlaswp04T", "emnBiNixMipp"}, {"HPL_dlaswp05N", "mnNiNipp"}, {"HPL_dlaswp05T", "mnNiBipp"},
    {"HPL_dlaswp06N", "mnNiNip"},      {"HPL_dlaswp06T", "mnNiBip"},  {"HPL_dlaswp10N", "mnBip"},
};
void* originals[std::size(kMovers)];

// Every panel's pivots are sought before its rows move.
Word widest_panel = 0;

double* stand_in_for(const void* array, Word stride, Word columns) {
  return static_cast<double*>(stand_in(array, stride * columns * sizeof(double), true));
}

void rehearse(std::string_view roles, void* original, Words words, SampledCall& call) {
  const auto integer = [&](std::size_t i) -> Word { return static_cast<int>(words.at(i)); };
  const Word rows = std::max(integer(0), integer(roles.find('m')));
  const Word all_columns = integer(roles.find('n'));
  Word columns = all_columns;
  for (std::size_t i = 0; i < roles.size(); ++i)
    if (roles[i] == 'N')
      columns =
          std::clamp<Word>(static_cast<Word>(kLargestStandIn / sizeof(double)) / integer(i + 1), 1, columns);
  words.at(roles.find('n')) = columns;

  std::unique_ptr<double[]> row_numbers;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == 'x') {
      const Word stride = integer(i + 2);
      row_numbers = std::make_unique_for_overwrite<double[]>(rows * stride);
      constexpr Word kScatter = 7919;
      for (Word row = 0; row < rows; ++row)
        row_numbers[row * stride] = static_cast<double>(row * kScatter % rows);
      words[i] = reinterpret_cast<Word>(row_numbers.get());
    } else if (roles[i] == 'N' || roles[i] == 'M' || roles[i] == 'B') {
      const Word lines = roles[i] == 'N' ? columns : roles[i] == 'M' ? rows : widest_panel;
      words[i] =
          reinterpret_cast<Word>(stand_in_for(reinterpret_cast<void*>(words[i]), integer(i + 1), lines));
    }
  }
  const auto invoke = [&](auto... all) { reinterpret_cast<void (*)(decltype(all)...)>(original)(all...); };
  call.rehearse([&] { std::apply(invoke, words); },
                static_cast<double>(columns) / static_cast<double>(all_columns));
}

[[gnu::noinline]] void sample(std::size_t index, const Words& words) {
  const EmulatorScope scope;
  const auto [name, roles] = kMovers[index];
  SampledCall call(samples_of(name), {static_cast<int>(words.at(roles.find('m'))),
                                      static_cast<int>(words.at(roles.find('n')))});
  if (call.wants_sample()) rehearse(roles, originals[index], words, call);
  call.skip();
}

template <std::size_t>
using WordAt = Word;

template <std::size_t Index, std::size_t... Parameter>
void wrap_mover(const Binary& binary, Binary::Callers callers, std::index_sequence<Parameter...>) {
  void (*replacement)(WordAt<Parameter>...) = [](WordAt<Parameter>... words) { sample(Index, {words...}); };
  originals[Index] = reinterpret_cast<void*>(binary.wrap(kMovers[Index].name, callers, replacement));
}

template <std::size_t Index = 0>
void wrap_mover(const Binary& binary, std::string_view name, Binary::Callers callers) {
  if constexpr (Index < std::size(kMovers)) {
    if (kMovers[Index].name != name) return wrap_mover<Index + 1>(binary, name, callers);
    wrap_mover<Index>(binary, callers, std::make_index_sequence<kMovers[Index].roles.size()>());
  } else {
    EMU_ASSERT(false);
  }
}

Panel on_stand_ins(Panel panel) {
  panel.trailing = stand_in_for(panel.trailing, panel.shape().leading_dimension, panel.shape().width);
  panel.triangle = stand_in_for(panel.triangle, panel.shape().width, panel.shape().width);
  return panel;
}

void (*original_dlocswp[2])(const Panel*, int, int, double*);

// `work` holds the best candidate, its row, and the row that it displaces.
template <bool Transposed>
void dlocswp(const Panel* panel, int skipped_rows, int column, double* work) {
  constexpr int kHeader = 4;
  const EmulatorScope scope;
  const int my_row = panel->grid->my_row;
  const int rows_written =
      (my_row == panel->shape().owner_row ? 1 : 0) + (my_row == static_cast<int>(work[3]) ? 1 : 0);
  SampledCall call(samples_of(Transposed ? "HPL_dlocswpT" : "HPL_dlocswpN"), {1, panel->shape().width},
                   rows_written);
  if (call.wants_sample()) {
    const Panel rehearsed = on_stand_ins(*panel);
    std::vector<double> rows(work, work + kHeader);
    rows.resize(kHeader + 2 * panel->shape().width);
    call.rehearse([&] { original_dlocswp[Transposed](&rehearsed, skipped_rows, column, rows.data()); });
  }
  call.skip();
}

}  // namespace

void sample_mover(const Binary& binary, std::string_view name, Binary::Callers callers) {
  if (name == "HPL_dlocswpN")
    original_dlocswp[0] = binary.wrap(name, callers, dlocswp<false>);
  else if (name == "HPL_dlocswpT")
    original_dlocswp[1] = binary.wrap(name, callers, dlocswp<true>);
  else
    wrap_mover(binary, name, callers);
}

void sample_pivot_search(const Panel& panel, int rows, const std::function<void(const Panel*)>& search) {
  widest_panel = std::max<Word>(widest_panel, panel.shape().block);
  SampledCall call(samples_of("idamax"), {1, rows});
  if (call.wants_sample()) {
    const Panel rehearsed = on_stand_ins(panel);
    call.rehearse([&] { search(&rehearsed); });
  }
  call.skip();
}

}  // namespace emu::shim::hpl

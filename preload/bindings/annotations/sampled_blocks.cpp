// A block that is skipped would not make its MPI calls, and other ranks would wait for them in vain. So the
// runs that are timed must make none. Each MPI call leaves its descriptor in Actor::last_call; while a block
// is open that points to a copy of our own, so any call shows, and calls pay nothing for the check.
#include "preload/bindings/annotations/sampled_blocks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "include/emu.h"
#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/stopwatch.h"

namespace emu::shim {
namespace {

struct Block {
  std::string_view name;
  bool is_global;
  int runs;
  // One for each rank, or one for all.
  std::vector<SampledWork> estimates;

  SampledWork& estimate() { return estimates[is_global ? 0 : current_rank()]; }
  bool is_known() { return runs == EMU_UNTIL_STABLE ? estimate().is_stable() : estimate().samples() >= runs; }
};

struct TimedRun {
  Block* block;
  double work;
  Stopwatch stopwatch;
};

struct OpenRuns {
  std::vector<TimedRun> runs;  // outermost first
  const mpi::Call* earlier_call = nullptr;
  mpi::Call copy_of_earlier_call;
};

auto& blocks = *new std::map<std::string, Block, std::less<>>;
PerRank<OpenRuns> open_runs;

constexpr std::string_view kCloseIt = "Call emu_sample_end() on every way out of the block";

[[noreturn]] void stop(const std::string& deed) {
  abort_run(kStatusFailure, format("rank {} {}", current_rank(), deed));
}

void refuse_mpi_calls(const OpenRuns& open) {
  const mpi::Call* call = current_actor().last_call;
  if (open.runs.empty() || call == &open.copy_of_earlier_call) return;
  stop(
      format("has called {} inside the sampled block '{}', which could then not be skipped.\n"
             "{}, and keep MPI calls outside it.",
             call->name, open.runs.back().block->name, kCloseIt));
}

void refuse_open_blocks() {
  const OpenRuns* open = open_runs.find(current_rank());
  if (!open || open->runs.empty()) return;
  refuse_mpi_calls(*open);
  stop(format("ends inside the sampled block '{}'.\n{}.", open->runs.back().block->name, kCloseIt));
}

Block& find_block(std::string_view name, bool is_global, int runs) {
  auto entry = blocks.find(name);
  if (entry == blocks.end()) {
    if (blocks.empty()) at_rank_end(refuse_open_blocks);
    entry = blocks.try_emplace(std::string(name)).first;
    entry->second = {entry->first, is_global, runs, std::vector<SampledWork>(is_global ? 1 : rank_count())};
  }
  Block& block = entry->second;
  if (!block.is_global) block.estimates.resize(rank_count());  // some may have been spawned since
  if (block.is_global != is_global || block.runs != runs)
    stop(
        format("samples the block '{}' in another way than it first was, with emu_sample_{} and {} runs.\n"
               "Give each block a name of its own, and the same number of runs on all ranks.",
               name, block.is_global ? "global" : "local", block.runs));
  return block;
}

}  // namespace

bool begin_sampled_block(const char* name, bool is_global, int runs, double work) {
  if (!name || !*name) stop("samples a block without a name.\nGive each block a name of its own.");
  if (runs < 0)
    stop(format("samples the block '{}' for {} runs.\nGive 1 or more, or EMU_UNTIL_STABLE.", name, runs));
  if (!std::isfinite(work) || work < 0)
    stop(format("samples the block '{}' with a work of {}.\nGive a finite number, 0 or more.", name, work));

  Block& block = find_block(name, is_global, runs);
  OpenRuns& open = *open_runs;
  if (std::ranges::count(open.runs, &block, &TimedRun::block) != 0)
    stop(
        format("enters the sampled block '{}' again before its end.\n"
               "{}, break and return included, and sample a recursion from outside.",
               name, kCloseIt));
  refuse_mpi_calls(open);

  if (work > 0 && block.is_known()) {
    results_no_longer_real("sampled blocks are skipped");
    charge(block.estimate().predict(work));
    return false;
  }
  if (open.runs.empty()) {
    open.earlier_call = std::exchange(current_actor().last_call, &open.copy_of_earlier_call);
    open.copy_of_earlier_call = *open.earlier_call;
  }
  SampledWork::prepare_sample();
  open.runs.push_back({&block, work});
  open.runs.back().stopwatch.start();
  return true;
}

void end_sampled_block() {
  OpenRuns& open = *open_runs;
  if (open.runs.empty())
    stop("calls emu_sample_end outside any sampled block.\nCall it once, and only when the block has run.");
  refuse_mpi_calls(open);
  const TimedRun run = open.runs.back();
  open.runs.pop_back();
  if (open.runs.empty()) current_actor().last_call = open.earlier_call;
  const Work spent = run.stopwatch.stop();
  if (run.work > 0) run.block->estimate().add(spent, run.work);
}

}  // namespace emu::shim

#include "preload/bindings/blas/modelled_kernel.h"

#include <map>

#include "libemu/platform/platform.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

struct RankCore {
  Random noise;
  double slowness;
  int place;  // among those that have ranks
};

struct Cores {
  std::vector<RankCore> by_rank;
  std::vector<CorePlace> places;
};

Cores find_cores(const mpi::Job& job) {
  Cores cores;
  std::map<std::pair<HostId, int>, int> numbers;
  for (const mpi::Process& process : job.processes()) {
    const HostId host = process.host;
    const int socket = job.platform.socket_of(process.slot);
    const auto [entry, is_new] = numbers.try_emplace({host, socket}, cores.places.size());
    if (is_new) cores.places.push_back({host, socket});
    cores.by_rank.push_back({Random(job.platform.seed, kFirstKernelNoiseStream + process.rank),
                             1 / job.platform.group_of(host).kernel_speed, entry->second});
  }
  return cores;
}

Cores& cores() {
  static Cores& cores = *new Cores(find_cores(job()));
  return cores;
}

}  // namespace

void ModelledKernel::look_up() {
  looked_up_ = true;
  if (const KernelModel* model = platform().kernels.find(name_)) use(*model);
}

void ModelledKernel::use(const KernelModel& model) {
  model_ = &model;
  looked_up_ = true;
  const auto is_noisy = [](const KernelRule& rule) { return rule.deviation.has_value(); };
  ranks_differ_ = !platform().host_groups.empty() || model_->depends_on_place() ||
                  std::ranges::any_of(model_->rules, is_noisy);
  if (!model_->depends_on_place()) return;
  auto* models = new KernelModel[cores().places.size()];
  by_place_ = models;
  for (const CorePlace place : cores().places) *models++ = model_->at(place);
}

Seconds ModelledKernel::cost_for_rank(KernelShape shape) const {
  RankCore& core = cores().by_rank[current_rank()];
  return (by_place_ ? by_place_[core.place] : *model_).draw_cost(shape, core.noise) * core.slowness;
}

}  // namespace emu::shim

#include "preload/bindings/blas/modelled_kernel.h"

#include <map>
#include <set>
#include <utility>

#include "libemu/base/format.h"
#include "libemu/platform/platform.h"
#include "preload/core/messages.h"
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
  bool hosts_are_shared = false;
};

// A cost that was measured with more cores than the rank has is that much higher.
double lack_of_cores(const mpi::Job& job, int rank) {
  return std::max(1.0, job.platform.node.kernel_cores / job.nodes.cores_of(rank));
}

Cores find_cores(const mpi::Job& job) {
  Cores cores;
  std::map<std::pair<HostId, int>, int> numbers;
  double greatest_lack = 1;
  for (const mpi::Process& process : job.processes()) {
    const HostId host = process.host;
    const int socket = job.platform.place_of(process.slot).socket;
    const auto [entry, is_new] = numbers.try_emplace({host, socket}, cores.places.size());
    if (is_new) cores.places.push_back({host, socket});
    const double lack = lack_of_cores(job, process.rank);
    greatest_lack = std::max(greatest_lack, lack);
    cores.by_rank.push_back({Random(job.platform.seed, kFirstKernelNoiseStream + process.rank),
                             lack / job.platform.group_of(host).kernel_speed, entry->second});
    cores.hosts_are_shared |= process.slot > 0;
  }
  if (static double told = 1; greatest_lack > std::exchange(told, std::max(told, greatest_lack)))
    notice(
        format("the platform's kernels use {} cores, which the ranks of a host share: a call takes up to "
               "{:.3g} times as long.",
               job.platform.node.kernel_cores, greatest_lack));
  return cores;
}

Cores& cores() {
  static Cores& cores = *new Cores(find_cores(job()));
  return cores;
}

auto& kernels_in_use = *new std::set<ModelledKernel*>;

}  // namespace

void ModelledKernel::look_up() {
  looked_up_ = true;
  if (const KernelModel* model = platform().kernels.find(name_)) use(*model);
}

void ModelledKernel::use(const KernelModel& model) {
  kernels_in_use.insert(this);
  model_ = &model;
  looked_up_ = true;
  const auto is_noisy = [](const KernelRule& rule) { return rule.deviation.has_value(); };
  const NodeSpec& node = platform().node;
  threads_ = node.kernel_cores;
  const bool needs_node = (node.limits_memory() && !node.kernels_are_contended) ||
                          node.noise.interruption > 0 ||
                          ((node.limits_memory() || node.kernel_cores > 1) && cores().hosts_are_shared);
  ranks_differ_ = needs_node || !platform().host_groups.empty() || model_->depends_on_place() ||
                  std::ranges::any_of(model_->rules, is_noisy);
  if (!model_->depends_on_place()) return;
  auto* models = new KernelModel[cores().places.size()];
  by_place_ = models;
  for (const CorePlace place : cores().places) *models++ = model_->at(place);
}

void reconsider_kernels() {
  if (kernels_in_use.empty()) return;
  Cores present = find_cores(job());
  for (std::size_t rank = 0; rank < cores().by_rank.size(); ++rank)
    present.by_rank[rank].noise = cores().by_rank[rank].noise;
  cores() = std::move(present);
  for (ModelledKernel* kernel : kernels_in_use) kernel->use(*kernel->model_);
}

double ModelledKernel::traffic(KernelShape shape) const {
  const double only_read = operands_.only_read(shape), modified = operands_.modified(shape);
  return job().nodes.traffic_beyond_cache(current_rank(), only_read + modified,
                                          traffic_of(only_read, modified));
}

Work ModelledKernel::work_for_rank(KernelShape shape) const {
  RankCore& core = cores().by_rank[current_rank()];
  const NodeSpec& node = platform().node;
  return {
      (by_place_ ? by_place_[core.place] : *model_).draw_cost(shape, core.noise) * core.slowness,
      traffic(shape),
      std::min<double>(node.kernel_cores, node.kernel_cores > 1 ? job().nodes.cores_of(current_rank()) : 1),
      node.kernels_are_contended ? Work::Kind::Contended : Work::Kind::Given};
}

}  // namespace emu::shim

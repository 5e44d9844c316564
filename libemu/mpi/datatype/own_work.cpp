#include "libemu/mpi/datatype/own_work.h"

namespace emu::mpi {
namespace {

// Starting on a block costs about as much as copying so many more bytes.
constexpr double kBytesForBlock = 16;
constexpr double kLargestPackedBlock = 4096;

double blocks_in(const Datatype& type) {
  if (type.contiguous) return 1;
  double blocks = 0;
  for (const Datatype::Run& run : type.runs) {
    const bool is_whole = !run.element || run.element->dense;
    const double each = is_whole ? 1
                                 : blocks_in(*run.element) * static_cast<double>(run.block) /
                                       static_cast<double>(run.element->size);
    blocks += static_cast<double>(run.blocks) * each;
  }
  return blocks;
}

// Beyond the first, in so many of its bytes.
double breaks_in(const Buffer& buffer, Bytes size) {
  const Datatype& type = *buffer.type;
  if (type.dense || size == 0) return 0;
  return std::max(0.0, blocks_in(type) * static_cast<double>(size) / static_cast<double>(type.size) - 1);
}

Work with_breaks(const Job& job, Work work, double breaks) {
  work.alone += breaks * kBytesForBlock / job.platform.node.copy_bandwidth;
  return work;
}

}  // namespace

Work copying_of(const Job& job, int rank, Bytes size) {
  const auto bytes = static_cast<double>(size);
  return {bytes / job.platform.node.copy_bandwidth,
          job.nodes.traffic_beyond_cache(rank, 2 * bytes, traffic_of(bytes, bytes))};
}

Work packing_of(const Job& job, const Buffer& buffer, Bytes size) {
  const double breaks = breaks_in(buffer, size);
  if (breaks == 0 || static_cast<double>(size) / (breaks + 1) >= kLargestPackedBlock) return {};
  return with_breaks(job, copying_of(job, buffer.rank, size), breaks);
}

void copy_at_cost(Job& job, const Buffer& to, const Buffer& from, Bytes size, Bytes to_start,
                  Bytes from_start) {
  copy(job.spaces, to, from, size, to_start, from_start);
  const double breaks = breaks_in(to, size) + breaks_in(from, size);
  job.perform(with_breaks(job, copying_of(job, job.actor().owner, size), breaks));
}

void apply_at_cost(Job& job, const Op& op, const Buffer& operand, const Buffer& accumulator) {
  op.apply(job.spaces, operand, accumulator);
  if (op.is_timed() && !operand.hollow && !accumulator.hollow) return;
  const auto bytes = static_cast<double>(accumulator.size());
  job.perform({bytes / job.platform.node.reduce_bandwidth,
               job.nodes.traffic_beyond_cache(job.actor().owner, 2 * bytes, traffic_of(bytes, bytes))});
}

}  // namespace emu::mpi

#include "launcher/rank_variables.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace emu {
namespace {

enum Figure : char { Rank, Size, LocalRank, LocalSize, Node, Nodes };

struct RankVariable {
  std::string_view name;
  Figure figure;
};

constexpr RankVariable kRankVariables[] = {
    {"PMI_RANK", Rank},
    {"PMI_SIZE", Size},
    {"MPI_LOCALRANKID", LocalRank},
    {"MPI_LOCALNRANKS", LocalSize},
    {"PMIX_RANK", Rank},
    {"OMPI_COMM_WORLD_RANK", Rank},
    {"OMPI_COMM_WORLD_SIZE", Size},
    {"OMPI_COMM_WORLD_LOCAL_RANK", LocalRank},
    {"OMPI_COMM_WORLD_LOCAL_SIZE", LocalSize},
    {"OMPI_COMM_WORLD_NODE_RANK", LocalRank},
    {"SLURM_PROCID", Rank},
    {"SLURM_NTASKS", Size},
    {"SLURM_NPROCS", Size},
    {"SLURM_LOCALID", LocalRank},
    {"SLURM_NODEID", Node},
    {"SLURM_NNODES", Nodes},
};

}  // namespace

RankVariables::RankVariables(std::span<const HostId> host_of_rank) {
  std::unordered_map<HostId, int> node_of;
  seats_.reserve(host_of_rank.size());
  for (const HostId host : host_of_rank) {
    const int node = node_of.try_emplace(host, node_of.size()).first->second;
    ranks_on_node_.resize(node_of.size());
    seats_.push_back({node, ranks_on_node_[node]++});
  }
}

std::vector<std::string> RankVariables::of(int rank) const {
  const auto [node, local_rank] = seats_[rank];
  const std::array<std::ptrdiff_t, 6> figures = {
      rank, std::ssize(seats_), local_rank, ranks_on_node_[node], node, std::ssize(ranks_on_node_)};
  std::vector<std::string> variables;
  for (const auto& [name, figure] : kRankVariables)
    variables.push_back(std::string(name) + '=' + std::to_string(figures[figure]));
  return variables;
}

bool RankVariables::has(std::string_view name) {
  return std::ranges::count(kRankVariables, name, &RankVariable::name) > 0;
}

}  // namespace emu

// Max-min sharing straight from its definition, as a reference for the incremental solver.
#pragma once

#include <vector>

namespace naive {

struct Flow {
  std::vector<unsigned> links;
  double weight = 1;
  double start = 0;  // of the flow, after any latency
  double bytes = 0;
};

std::vector<double> rates(std::vector<double> capacities, const std::vector<Flow>& flows);

// Solves everything again whenever a flow starts or ends.
std::vector<double> finishing_times(const std::vector<double>& capacities, std::vector<Flow> flows);

}  // namespace naive

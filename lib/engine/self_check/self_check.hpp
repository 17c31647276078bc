#pragma once

#include <string>
#include <vector>

#include "engine/compute/device.hpp"

namespace mechgraph {

/// How far one piece of work on a device is from the same on the CPU in fp32, relative to the result's length.
struct Comparison {
  std::string work;
  double error;
  double tolerance;
};

/// Runs small random models, dictionaries, a step of training and the edge engine on both.
std::vector<Comparison> compare_with_cpu(const Device& device);

/// Stops the job if any of those is past its tolerance, so that a path that few have run gives no wrong result in
/// silence.
void require_agreement_with_cpu(const Device& device);

}  // namespace mechgraph

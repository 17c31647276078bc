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

/// Runs small random models, dictionaries, a step of training and the edge engine on the device and on the CPU.
std::vector<Comparison> compare_with_cpu(const Device& device);

/// Stops the job if any result of `compare_with_cpu` is past its tolerance, so that a rarely run path cannot be
/// silently wrong.
void require_agreement_with_cpu(const Device& device);

}  // namespace mechgraph

#pragma once

#include "compute/device.hpp"
#include "features/pipeline/run_request.hpp"
#include "parallel/communicator.hpp"

namespace mechgraph {

/// Collective. For each member: `dictionary`, its scores as `CodeTally` gives them, and `spliced`, the model's loss
/// with it spliced in. Writes nothing.
std::vector<Json> evaluate_dictionaries(const Communicator& comm, const std::vector<RunMember>& members,
                                        const Device& device);

}  // namespace mechgraph

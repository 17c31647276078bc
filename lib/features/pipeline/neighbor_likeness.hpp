#pragma once

#include "features/activations/activations.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "features/results/likeness.hpp"

namespace mechgraph {

/// Collective. The likeness of each feature to each of its neighbours in those maps, which are by kernel. `activations`
/// is their folder. The decoder may be null. The result is on the root, and so need the decoder be.
std::map<std::string, std::vector<Likeness>> measure_likeness(const Communicator& comm, const GraphFile& graphs,
                                                              const KernelInputs& inputs,
                                                              const std::map<std::string, NeighborLists>& maps,
                                                              const Path& activations, const Decoder* decoder);

}  // namespace mechgraph

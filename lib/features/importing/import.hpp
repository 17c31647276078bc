#pragma once

#include "features/activations/manifest.hpp"
#include "model/pretrained.hpp"
#include "parallel/communicator.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// Collective. Turns delphi's cache into a folder for --activations. The model gives the tokens' text; by default it is
/// the one that the cache names.
Manifest import_delphi(const Communicator& comm, const Path& cache_folder, const ModelSettings& model,
                       const Destination& out);

}  // namespace mechgraph

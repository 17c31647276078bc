#pragma once

#include "features/activations/manifest.hpp"
#include "job/output.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// Collective. Turns delphi's cache into a folder for --activations. The model gives the tokens' text; by default it is
/// the one that the cache names.
Manifest import_delphi(Output& out, const Path& cache_folder, const ModelSettings& model);

}  // namespace mechgraph

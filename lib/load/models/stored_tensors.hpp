#pragma once

#include "load/families/tensor_reader.hpp"

namespace mechgraph {

/// The tensors of a model's files. A name may be stored with the family's `prefix` or without, and inside a multimodal
/// model.
StoredTensors stored_tensors(const std::vector<Path>& files, const std::string& prefix);

}  // namespace mechgraph

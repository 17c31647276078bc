#pragma once

// Files of named tensors, by their extension: .safetensors, numpy's .npz, or a dictionary that torch.save wrote as .pt.

#include <map>
#include <string>

#include "hub/safetensors.hpp"

namespace at {
class Tensor;
}

namespace mechgraph {

/// Without reading the values.
std::map<std::string, Shape> tensor_shapes(const Path& file);

/// As fp32 on the CPU. Refuses values that are not finite.
std::map<std::string, at::Tensor> load_tensors(const Path& file);

}  // namespace mechgraph

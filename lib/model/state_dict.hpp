#pragma once

#include <map>

#include "model/tensors.hpp"

namespace mechgraph {

/// A flat dictionary of tensors that torch.save wrote, on the CPU. libtorch's unpickler knows a fixed set of types, and
/// runs no Python. Without `with_values`, only the shapes mean anything.
std::map<std::string, Tensor> read_state_dict(const Path& file, bool with_values);

}  // namespace mechgraph

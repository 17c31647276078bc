#pragma once

#include <array>

#include "base/ragged.hpp"
#include "compute/tensors.hpp"
#include "sources/pretrained.hpp"
#include "sources/tensor_files.hpp"
#include "support/files.hpp"

namespace mechgraph {

/// The tuned path, and the code that runs on a GPU.
inline constexpr std::array backends{Device::Backend::onednn, Device::Backend::plain};

inline Tensor stored(const Path& file, const std::string& name) {
  const SafetensorsFile tensors(file);
  return load_tensor(tensors, name, tensors.info(name).shape);
}

/// Of the worst row.
inline double relative_error(const Tensor& found, const Tensor& expected) {
  return found.to(at::kFloat).sub(expected).norm(2, -1).div(expected.norm(2, -1).add(1e-20)).max().item<double>();
}

/// The input that a file of expected activations was made from.
inline Ragged<TokenId> stored_sequences(const Path& file) {
  Ragged<TokenId> sequences{.values = to_vector<TokenId>(stored(file, "tokens"))};
  for (const Index end : to_vector<Index>(stored(file, "lengths").cumsum(0))) sequences.offsets.push_back(end);
  return sequences;
}

}  // namespace mechgraph

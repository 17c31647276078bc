#pragma once

#include "base/ragged.hpp"
#include "engine/model/transformer.hpp"
#include "load/models/pretrained.hpp"
#include "load/models/tensor_files.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {

inline Tensor stored(const Path& file, const std::string& name) {
  const SafetensorsFile tensors(file);
  return load_tensor(tensors, name, tensors.info(name).shape);
}

/// A copy of the activations at a hook.
inline Tensor activations_at(Transformer& model, const Ragged<TokenId>& sequences, const Hook& hook) {
  Tensor found;
  const Tap tap{hook, [&](const Tensor& activations) { found = activations.clone().cpu(); }};
  model.forward(sequences, {&tap, 1});
  return found;
}

/// The input that a file of expected activations was made from.
inline Ragged<TokenId> stored_sequences(const Path& file) {
  Ragged<TokenId> sequences{.values = to_vector<TokenId>(stored(file, "tokens"))};
  for (const Index end : to_vector<Index>(stored(file, "lengths").cumsum(0))) sequences.offsets.push_back(end);
  return sequences;
}

}  // namespace mechgraph

#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "load/dictionaries/description.hpp"

namespace mechgraph {

/// Refuses tensors that are missing, that have other shapes than the config implies, or that it does not account for.
void check_shapes(const DictionaryDescription& description);

/// One side, with gates and all fixed changes of the input folded in. The shapes have been checked. A cross-layer
/// transcoder's decoder is left out.
DictionaryWeights read_weights(const DictionaryDescription& description, DictionarySide side);
Dictionary load_dictionary(const DictionaryDescription& description, const Device& device);

/// Under SAELens's names.
void write_weights(const Target& safetensors, const DictionaryWeights& weights);

}  // namespace mechgraph

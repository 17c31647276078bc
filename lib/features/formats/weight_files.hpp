#pragma once

#include "features/dictionary/weights.hpp"
#include "features/formats/description.hpp"

namespace mechgraph {

/// With gates and all fixed changes of the input folded in. The shapes have been checked.
DictionaryWeights read_weights(const DictionaryDescription& description);

/// Under SAELens's names.
void write_weights(const Target& safetensors, const DictionaryWeights& weights);

}  // namespace mechgraph

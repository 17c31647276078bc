#pragma once

#include "engine/dictionary/dictionary.hpp"
#include "io/safetensors.hpp"
#include "load/dictionaries/description.hpp"

namespace mechgraph {

/// Refuses tensors that are missing, that have other shapes than the config implies, or that it does not account for.
void check_shapes(const DictionaryDescription& description);

/// One side, with gates and all fixed changes of the input folded in. The shapes have been checked. A cross-layer
/// transcoder's decoder is left out.
DictionaryWeights read_weights(const DictionaryDescription& description, DictionarySide side);
Dictionary load_dictionary(const DictionaryDescription& description, const Device& device);

/// Reads some rows of a decoder as `read_weights` gives them, and holds none. The description must outlive it.
class DecoderRowReader {
 public:
  explicit DecoderRowReader(const DictionaryDescription& description);

  /// False where the rows lie end to end in a safetensors file, and need at most one factor. Only they are then read.
  bool reads_whole_decoder() const { return !file_; }
  /// [features, d_out].
  Tensor operator()(const std::vector<Index>& features) const;

 private:
  const DictionaryDescription* description_;
  std::optional<SafetensorsFile> file_;
};

/// Under SAELens's names.
void write_weights(const Target& safetensors, const DictionaryWeights& weights);

}  // namespace mechgraph

#include "load/dictionaries/decoder.hpp"

#include <ATen/ops/empty.h>

#include "load/dictionaries/weight_files.hpp"
#include "load/hub/repository.hpp"
#include "load/models/tensor_files.hpp"

namespace mechgraph {
namespace {

Tensor summed_over_layers(const SafetensorsFile& file, const DictionaryFiles& files) {
  const std::string& name = files.weights.decoder;
  const Shape& shape = file.info(name).shape;
  file.require_shape(
      name, {files.config.d_sae, shape.size() == 3 ? std::max<Index>(shape[1], 1) : 1, files.config.output_width()});
  Tensor sums = at::empty({files.config.d_sae, files.config.output_width()}, at::kFloat);
  read_in_chunks(file, name,
                 [&](Index first, const Tensor& chunk) { sums.narrow(0, first, chunk.size(0)).copy_(chunk.sum(1)); });
  return sums;
}

}  // namespace

CrossLayerDecoder::CrossLayerDecoder(const DictionaryFiles& files, const HubSettings& hub) {
  Repository repository(files.resolved.name, files.resolved.revision, hub);
  file = repository.file(files.weights.decoder_file);
  sha256 = repository.sha256(files.weights.decoder_file);
}

DecoderRows read_decoder(const DictionaryFiles& files, const HubSettings& hub) {
  DecoderRows found{.sha256 = files.sha256};
  Tensor decoder;
  if (files.config.is_cross_layer) {
    const CrossLayerDecoder stored(files, hub);
    decoder = summed_over_layers(SafetensorsFile(stored.file), files);
    found.sha256 += stored.sha256;
  } else {
    decoder = read_weights(files, DictionarySide::decoder).decoder.contiguous();
  }
  found.rows.values.reserve(decoder.numel());
  found.rows.push_back_in_pieces(elements<float>(decoder), files.config.output_width());
  return found;
}

}  // namespace mechgraph

#include "features/formats/decoder.hpp"

#include "features/formats/weight_files.hpp"

namespace mechgraph {

Ragged<float> read_decoder(const DictionaryFiles& files) {
  const Tensor decoder = read_weights(files).decoder.contiguous();
  Ragged<float> rows;
  rows.push_back_in_pieces(elements<float>(decoder), files.config.d_in);
  return rows;
}

}  // namespace mechgraph

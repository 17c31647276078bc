#include "features/dictionary/decoder.hpp"

#include "features/dictionary/weights.hpp"

namespace mechgraph {

Ragged<float> read_decoder(const DictionaryFiles& files) {
  const Tensor decoder = DictionaryWeights::read(files).decoder.contiguous();
  Ragged<float> rows;
  rows.push_back_in_pieces(elements<float>(decoder), files.config.d_in);
  return rows;
}

}  // namespace mechgraph

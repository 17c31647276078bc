#include "features/dictionary/decoder.hpp"

#include "features/dictionary/dictionary.hpp"

namespace mechgraph {

Ragged<float> read_decoder(const DictionaryFiles& files) {
  const DictionaryConfig& config = files.config.dictionary;
  const Tensor decoder = DictionaryWeights::read(files.weights, config).decoder.contiguous();
  Ragged<float> rows;
  rows.push_back_in_pieces(elements<float>(decoder), config.d_in);
  return rows;
}

}  // namespace mechgraph

#include "features/dictionary/encoder.hpp"

#include "features/dictionary/dictionary.hpp"
#include "features/dictionary/input_reader.hpp"

namespace mechgraph {

EncodeFunction load_encoder(const PretrainedDictionary& dictionary, const Device& device) {
  const auto autoencoder = std::make_shared<const Dictionary>(
      dictionary.config, DictionaryWeights::read(dictionary.weights, dictionary.config), device);
  const auto reader = std::make_shared<InputReader>(Checkpoint(dictionary.model.weights, dictionary.model.architecture),
                                                    dictionary.recipe, device);
  return [autoencoder, reader](const Ragged<TokenId>& documents) {
    Encoded encoded;
    reader->read(documents, [&](const Tensor& inputs) { encoded.append(autoencoder->encode(inputs)); });
    return encoded;
  };
}

}  // namespace mechgraph

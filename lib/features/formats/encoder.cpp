#include "features/formats/encoder.hpp"

#include "features/dictionary/input_reader.hpp"
#include "features/formats/weight_files.hpp"

namespace mechgraph {

PassMember pass_member(const PretrainedDictionary& dictionary, const Device& device) {
  return PassMember::encoding(dictionary.recipe, "the dictionary " + dictionary.description(), dictionary.config,
                              device);
}

EncodeFunction load_encoder(const std::vector<const PretrainedDictionary*>& dictionaries, const Device& device) {
  std::vector<PassMember> members(dictionaries.size());
  std::ranges::transform(dictionaries, members.begin(), [&](const auto* each) { return pass_member(*each, device); });
  // Of a sharded model, only this one is sure to have all the files.
  const PretrainedModel& model =
      std::ranges::max(dictionaries, {}, [](const auto* each) { return each->recipe.blocks_needed(); })->model;
  const Device left = left_for_batches(model.architecture, members, device);
  const auto loaded = std::make_shared<std::vector<Dictionary>>();
  for (const PretrainedDictionary* each : dictionaries) loaded->push_back(load_dictionary(*each, left));
  const auto reader = std::make_shared<InputReader>(*model.checkpoint(), column(members, &PassMember::recipe), left);
  return [loaded, reader](const Ragged<TokenId>& documents, const std::vector<Index>& wanted) {
    return reader->encode(documents, wanted, *loaded);
  };
}

}  // namespace mechgraph

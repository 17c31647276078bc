#pragma once

#include <ATen/ops/zeros_like.h>

#include "engine/effects/placed_dictionary.hpp"
#include "engine/prompts/prompt.hpp"

namespace mechgraph {

/// A random ReLU dictionary, with dense codes in fp64 as the oracle of its sparse ones.
struct DenseDictionary {
  static constexpr Index features = 40;

  DenseDictionary(const InputRecipe& how, const Architecture& model)
      : recipe(how),
        config{.d_in = how.hook.width(model), .d_sae = features, .subtract_decoder_bias = false},
        weights{drawn({config.d_in, features}, "encoder").div(8), drawn({features}, "bias").div(8).sub(0.2),
                drawn({features, how.predicted().width(model)}, "decoder").div(8),
                drawn({how.predicted().width(model)}, "offset").div(4)} {
    if (how.output) config.d_out = how.predicted().width(model);
  }

  Tensor drawn(const Shape& shape, const std::string& name) const {
    return normal_tensor(shape, Random(0, name + recipe.hook.name()));
  }
  PlacedDictionary placed(const Checkpoint& checkpoint, const Device& device) const {
    return {checkpoint, recipe, Dictionary(config, weights, device), device};
  }

  Tensor prepared(const Tensor& x) const {
    return (recipe.center ? x.sub(x.mean(1, true)) : x).detach().to(at::kDouble);
  }
  Tensor encode(const Tensor& x) const {
    return prepared(x).mm(weights.encoder.to(at::kDouble)).add(weights.encoder_bias).relu();
  }
  Tensor decoder() const { return weights.decoder.to(at::kDouble); }
  Tensor error(const Tensor& codes, const Tensor& predicted) const {
    return prepared(predicted).sub(codes.mm(decoder())).sub(weights.decoder_bias);
  }

  InputRecipe recipe;
  DictionaryConfig config;
  DictionaryWeights weights;
};

inline std::vector<PlacedDictionary> placed(const std::vector<DenseDictionary>& dictionaries,
                                            const Checkpoint& checkpoint, const Device& device) {
  std::vector<PlacedDictionary> all;
  all.reserve(dictionaries.size());
  for (const DenseDictionary& dictionary : dictionaries) all.push_back(dictionary.placed(checkpoint, device));
  return all;
}

/// Of two lengths. Some share a beginning with each other, and all with their corrupt version.
inline const std::vector<Prompt> paired_prompts{{{5, 9, 17}, {5, 9, 44}, {1, 2}, {3}},
                                                {{6, 9, 18}, {6, 11, 18}, {12}, {13}},
                                                {{5, 9, 17, 3, 80}, {5, 9, 44, 3, 81}, {7}, {8, 4}}};

}  // namespace mechgraph

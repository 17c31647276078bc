#include "engine/effects/feature_ablation.hpp"

#include "engine/effects/code_algebra.hpp"

namespace mechgraph {
namespace {

/// What must be added to the activations to ablate `part`.
Tensor change_of(const PlacedDictionary& dictionary, const EncodedBatch& live, const EncodedBatch& replacement,
                 const AblatedPart& part) {
  const auto difference_of = [&](bool are_ablated) {
    return dictionary.decode(restricted(live.codes, part.features, are_ablated))
        .sub_(dictionary.decode(restricted(replacement.codes, part.features, are_ablated)));
  };
  // With the error, everything is replaced but the features that stay.
  return part.error ? difference_of(false).add_(replacement.values).sub_(live.values) : difference_of(true).neg_();
}

}  // namespace

double BatchAblations::measure(const FeatureAblation& ablation) {
  std::vector<EncodedBatch>& replacements = replacements_[ablation.ablation];
  if (replacements.empty()) replacements = model_->replacements(pass_, ablation.ablation);
  std::vector<Tap> taps;
  Index first_layer = std::ssize(pass_.streams) - 1;
  for (const auto& entry : ablation.parts) {
    const Index i = entry.first;
    const PlacedDictionary& dictionary = model_->dictionaries()[i];
    first_layer = std::min(first_layer, dictionary.sites().recipe().hook.layer);
    model_->add_taps(taps, i, pass_, [&, i](const Tensor& inputs, const Tensor& targets) {
      return change_of(dictionary, dictionary.read(inputs, targets, pass_.readings[i]), replacements[i], entry.second);
    });
  }
  return model_->repeat(pass_, {first_layer, pass_.streams[first_layer]}, taps).values.sum(at::kDouble).item<double>();
}

}  // namespace mechgraph

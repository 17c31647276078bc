#include "attribute/pipeline/transcoder_check.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>

#include <set>

#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/outliers.hpp"
#include "load/text/plain_english.hpp"

namespace mechgraph {

TranscoderCheck::TranscoderCheck(const ChosenDictionaries& transcoders, const Checkpoint& checkpoint,
                                 const Device& device)
    : checkpoint_(&checkpoint) {
  const std::vector<ChosenDictionaries::Member>& members = transcoders.members();
  std::vector<Index> due;
  std::vector<InputRecipe> recipes;
  for (Index layer = 0; layer < std::ssize(members); ++layer) {
    recipes.push_back(members[layer].dictionary.recipe);
    if (members[layer].rule != HealthRule::passed) due.push_back(layer);
  }
  if (due.empty()) return;
  const PretrainedModel& model = transcoders.model();
  const Ragged<TokenId> english = plain_english(Tokenizer(model.tokenizer, model.architecture.vocabulary));
  for (const Index layer : due)
    layers_.emplace(layer, Layer{{{&members[layer].dictionary, members[layer].rule}, english, nullptr, {device}}});
  InputReader(checkpoint, recipes, {device})
      .read(english, due,
            [&](Index layer, const Tensor& inputs, const Tensor& targets, std::span<const Index> /*places*/) {
              layers_.at(layer).inputs.push_back(inputs.cpu());
              layers_.at(layer).targets.push_back(targets.cpu());
            });
  // A transcoder's position slice may leave nothing of the passage.
  std::erase_if(layers_, [](const auto& entry) { return entry.second.inputs.empty(); });
}

void TranscoderCheck::decode(Index layer, const SparseCodes& codes, const Transcoder& transcoder) {
  std::set<Index> distinct;
  for (const Activation& activation : codes.values) distinct.insert(activation.feature);
  if (distinct.empty()) return;
  const std::vector<Index> features(distinct.begin(), distinct.end());
  const Tensor rows = transcoder.decoder_rows(features);
  CodeMatrix matrix = CodeMatrix::of(codes);
  matrix.features = at::searchsorted(to_tensor(features, {}), matrix.features);
  const Tensor written = matrix.times(rows.flatten(1).contiguous()).view({codes.rows(), rows.size(1), -1});
  for (auto& [later, own] : layers_) {
    if (later < layer || later >= layer + rows.size(1)) continue;
    const Tensor part = written.select(1, later - layer);
    own.written = own.written.defined() ? own.written.add(part) : part;
  }
}

void TranscoderCheck::judge(Index layer, const TranscoderWeights& weights) {
  if (!layers_.contains(layer)) return;
  const Layer& own = layers_.at(layer);
  Transcoder transcoder(*checkpoint_, weights, {});
  const Tensor inputs = at::cat(own.inputs);
  const Tensor targets = at::cat(own.targets);
  Encoded encoded{transcoder.encode(inputs, std::vector(inputs.size(0), true))};
  decode(layer, encoded.codes, transcoder);
  Tensor error = transcoder.bias().sub(targets);
  if (own.written.defined()) error += own.written;
  if (transcoder.skip() != nullptr) error += (*transcoder.skip())(inputs);

  const Tensor ordinary = are_ordinary(inputs, targets).nonzero().flatten();
  const Tensor counted = targets.index_select(0, ordinary).to(at::kDouble);
  encoded.reconstruction = {static_cast<double>(counted.size(0)),
                            error.index_select(0, ordinary).square().sum().item<double>(),
                            counted.square().sum().item<double>(), to_vector<double>(counted.sum(0))};
  own.check.judge(encoded);
}

}  // namespace mechgraph

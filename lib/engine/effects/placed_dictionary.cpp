#include "engine/effects/placed_dictionary.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/stack.h>

#include <numeric>

#include "engine/dictionary/outliers.hpp"
#include "engine/effects/code_algebra.hpp"

namespace mechgraph {

void EncodedBatch::add_fit(std::span<double> sums, std::span<const float> uses) const {
  std::vector<float> counts(is_ordinary.begin(), is_ordinary.end());
  for (std::size_t row = 0; row < uses.size(); ++row) counts[row] *= uses[row];
  const Tensor weights = to_tensor(counts, {}).to(values.device(), at::kDouble);
  const Tensor wide = values.to(at::kDouble);
  const Tensor totals = at::stack(
      {weights.sum(), weights.dot(squared_errors.to(at::kDouble)), weights.dot(at::linalg_vecdot(wide, wide))});
  std::ranges::transform(sums, to_vector<double>(at::cat({totals, weights.matmul(wide)})), sums.begin(), std::plus());
}

EncodedBatch choose_tokens(const InputRecipe& recipe, const DictionaryConfig& config, TokenId bos, const Tensor& inputs,
                           const Tensor& targets, const TokenRows& rows) {
  const auto are_usual =
      to_vector<Index>(targets.defined() ? are_ordinary(inputs, targets) : are_ordinary(inputs.norm(2, 1)));
  EncodedBatch chosen;
  for (std::size_t row = 0; row < rows.tokens.size(); ++row) {
    const TokenId token = rows.tokens[row];
    const Index position = rows.positions[row];
    // A prompt is not cut, even if it is longer than the rows of the training.
    const bool is_masked = (position == 0 && token == bos) || recipe.filter.masked_ids.contains(token) ||
                           !recipe.filter.positions.contains(position, std::max(recipe.context_size, position + 1));
    // A dictionary whose rows began with BOS has never seen another token in first place.
    const bool knows_outliers = !config.skips_outliers && (position > 0 || !recipe.prepend_bos);
    chosen.is_ordinary.push_back(!is_masked && are_usual[row] != 0);
    chosen.is_read.push_back(!is_masked && (are_usual[row] != 0 || knows_outliers));
  }
  return chosen;
}

PlacedDictionary::PlacedDictionary(const Checkpoint& checkpoint, const InputRecipe& recipe, Dictionary dictionary,
                                   Device device)
    : dictionary_(std::move(dictionary)),
      sites_(checkpoint, recipe, device),
      device_(std::move(device)),
      bos_(checkpoint.architecture().bos) {}

EncodedBatch PlacedDictionary::read(const Tensor& inputs, const Tensor& targets, const TokenRows& rows) const {
  return read(inputs, targets, choose_tokens(sites_.recipe(), dictionary_.config(), bos_, inputs, targets, rows));
}

EncodedBatch PlacedDictionary::read(const Tensor& inputs, const Tensor& targets, const EncodedBatch& intact) const {
  const auto [encoded, error] = dictionary_.decompose(inputs, targets);
  EncodedBatch reading{targets.defined() ? targets : inputs, SparseCodes(), intact.is_read, intact.is_ordinary,
                       at::linalg_vecdot(error, error)};
  for (Index row = 0; row < encoded.codes.rows(); ++row)
    reading.codes.push_back(intact.is_read[row] ? encoded.codes[row] : std::span<const Activation>());
  return reading;
}

FeatureTerms::FeatureTerms(const SparseCodes& codes, const Tensor& decoder, const Device& device) {
  TransposedCodes transposed(codes);
  features_ = std::move(transposed.features);
  tokens_ = CodeMatrix::of(transposed.tokens, device);
  decoder_rows_ = decoder.index_select(0, to_tensor(features_, device));
}

void FeatureTerms::add(const Tensor& gradient, Index first_column, std::span<double> sums, double& total, double factor,
                       PendingSums& pending) const {
  if (features_.empty()) return;
  pending.add(
      at::linalg_vecdot(tokens_.times(gradient.contiguous()), decoder_rows_.narrow(1, first_column, gradient.size(1))),
      [this, sums, &total, factor](std::span<const double> terms) {
        for (std::size_t i = 0; i < terms.size(); ++i) sums[features_[i]] += terms[i];
        total += factor * std::accumulate(terms.begin(), terms.end(), 0.0);
      });
}

}  // namespace mechgraph

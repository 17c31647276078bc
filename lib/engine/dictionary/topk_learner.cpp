#include "engine/dictionary/topk_learner.hpp"

#include <ATen/ops/_embedding_bag_per_sample_weights_backward.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/repeat_interleave.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/zeros_like.h>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/compute/row_updates.hpp"
#include "engine/dictionary/team_tensors.hpp"

namespace mechgraph {
namespace {

/// The starting length of the encoder's rows. Longer ones cost explained variance, and with shorter ones a few latents
/// take over early.
constexpr double first_encoder_length = 0.6;

/// The nonzeros of a code matrix, grouped by feature.
struct ByFeature {
  ByFeature(const CodeMatrix& codes, Index d_sae)
      : order(codes.features.argsort(/*stable=*/true, 0, /*descending=*/false)),
        offsets(codes.features.add(1).bincount({}, d_sae + 1).cumsum(0)) {}

  /// Each feature's row of `out` becomes the sum, over its nonzeros i, of `values`[i] times row `places`[i] of `table`.
  void multiply(const Tensor& values, const Tensor& places, const Tensor& table, const Tensor& out) const {
    sum_rows_into(table.contiguous(), places.index_select(0, order), offsets, values.index_select(0, order), out);
  }

  Tensor order, offsets;
};

Tensor rows_of_entries(const CodeMatrix& codes) {
  // With the size given, the host need not wait for a GPU.
  return at::repeat_interleave(codes.offsets.diff(), /*output_size=*/std::optional(codes.values.size(0)));
}

Range block_of(Index count, const Team& team) {
  return {count * team.rank / team.size, count * (team.rank + 1) / team.size};
}

Tensor rows_in(const Tensor& all, Range rows) {
  return all.slice(0, rows.begin, rows.end);
}

}  // namespace

TopKLearner::TopKLearner(const LearnerShape& shape, const Tensor& mean, Index seed, Device device, Team team)
    : shape_(shape),
      device_(std::move(device)),
      team_(std::move(team)),
      own_{block_of(shape.d_sae, team_), block_of(whole().skip_rows.size(), team_)},
      steps_(mean.new_zeros({})),
      silences_(mean.new_zeros({own_.latents.size()})),
      threshold_(mean.new_zeros({})) {
  const Shape sizes = part_sizes(own_);
  for (Tensor* array : {&parameters_, &gradient_, &first_moment_, &second_moment_}) {
    *array = mean.new_empty({std::reduce(sizes.begin(), sizes.end())});
    if (array->is_cpu()) prefer_huge_pages(array->data_ptr(), array->nbytes());
    array->zero_();
  }
  const DictionaryWeights start = weights();
  const auto random_rows = [&](Index width, std::string_view name) {
    return normal_tensor({own_.latents.size(), width}, Random(seed, name).after_normals(own_.latents.begin * width));
  };
  start.decoder.copy_(random_rows(shape.output_width(), "decoder"));
  start.decoder.div_(at::linalg_vector_norm(start.decoder, 2, 1, /*keepdim=*/true));
  if (shape.d_out) {
    start.encoder.t().copy_(random_rows(shape.d_in, "encoder").div_(std::sqrt(shape.d_in)));
  } else {
    start.encoder.copy_(start.decoder.t());
  }
  start.encoder.mul_(first_encoder_length);
  start.decoder_bias.copy_(mean);
}

Shape TopKLearner::part_sizes(Share share) const {
  const Index latents = share.latents.size();
  const Index d_out = shape_.output_width();
  return {latents * shape_.d_in, latents * d_out, latents, d_out, share.skip_rows.size() * d_out};
}

DictionaryWeights TopKLearner::unpack(const Tensor& flat, Share share) const {
  const std::vector<Tensor> parts = flat.split_with_sizes(part_sizes(share));
  // The encoder is stored a feature to a row, as its gradient is.
  return {.encoder = parts[0].view({-1, shape_.d_in}).t(),
          .encoder_bias = parts[2],
          .decoder = parts[1].view({-1, shape_.output_width()}),
          .decoder_bias = parts[3],
          .skip = shape_.has_skip ? parts[4].view({share.skip_rows.size(), shape_.output_width()}) : Tensor()};
}

DictionaryWeights TopKLearner::with_threshold(DictionaryWeights weights) const {
  if (shape_.is_by_batch) weights.threshold = threshold_.expand({weights.encoder_bias.size(0)});
  return weights;
}

Tensor TopKLearner::joined(const Tensor& flat, const Device& place) const {
  if (team_.size == 1) return flat.to(torch_device(place));
  const Tensor all = at::empty({shape_.parameters()}, torch_device(place));
  const std::vector<Tensor> targets = all.split_with_sizes(part_sizes(whole()));
  const std::vector<Tensor> parts = flat.split_with_sizes(part_sizes(own_));
  // Every rank has the decoder's bias.
  for (std::size_t i = 0; i < parts.size(); ++i)
    targets[i].copy_(i == 3 ? parts[i] : join_over_team(team_, parts[i], {}));
  return all;
}

DictionaryWeights TopKLearner::all_weights() const {
  return with_threshold(unpack(joined(parameters_, device_), whole()));
}

Tensor TopKLearner::state(Index array) const {
  const Tensor own = own_state().at(array);
  if (own.is_same(silences_)) return join_over_team(team_, own, {});
  return own.dim() == 0 ? own.view({1}).cpu() : joined(own, {});
}

void TopKLearner::restore(Index array, const std::function<void(const Tensor&)>& read) {
  const Tensor own = own_state().at(array);
  const auto all_of = [&](Index size) {
    Tensor all = at::empty({size});
    read(all);
    return all;
  };
  if (own.is_same(silences_) || own.dim() == 0) {
    own.copy_(own.dim() == 0 ? all_of(1)[0] : rows_in(all_of(shape_.d_sae), own_.latents));
    return;
  }
  const DictionaryWeights from = unpack(all_of(shape_.parameters()), whole());
  const DictionaryWeights to = unpack(own, own_);
  to.encoder.t().copy_(rows_in(from.encoder.t(), own_.latents));
  to.decoder.copy_(rows_in(from.decoder, own_.latents));
  to.encoder_bias.copy_(rows_in(from.encoder_bias, own_.latents));
  to.decoder_bias.copy_(from.decoder_bias);
  if (shape_.has_skip) to.skip.copy_(rows_in(from.skip, own_.skip_rows));
}

CodeMatrix TopKLearner::encode(const Tensor& inputs, const Tensor& bias, std::optional<Index> top_k) const {
  if (top_k) top_k = std::min(*top_k, own_.latents.size());
  return device_.ops()->encoder({weights().encoder, bias}, {top_k}, Batches::one)(inputs.contiguous(), {});
}

CodeMatrix TopKLearner::encode_by_token(const Tensor& inputs) const {
  CodeMatrix candidates = encode(inputs, weights().encoder_bias, shape_.k);
  if (team_.size == 1) return candidates;
  // Each rank's candidates of a token lie in k slots, by rising id. So the lower id wins a tie here too.
  const Tensor tokens = rows_of_entries(candidates);
  const Tensor slots = at::arange(tokens.size(0), tokens.options()).sub_(candidates.offsets.index_select(0, tokens));
  const Tensor mine = inputs.new_zeros({1, inputs.size(0), shape_.k});
  mine.view({-1}).index_copy_(0, tokens.mul(shape_.k).add_(slots), candidates.values);
  const Tensor all = join_over_team(team_, mine, device_).transpose(0, 1).flatten(1);
  const CodeMatrix winners = device_.ops()->sparsify(all.contiguous(), {shape_.k});
  const Tensor places = rows_of_entries(winners).mul_(all.size(1)).add_(winners.features);
  const Tensor has_won = at::zeros_like(all, at::kBool).flatten().index_fill_(0, places, true);
  return candidates.only(has_won.index_select(0, tokens.mul(all.size(1)).add_(slots).add_(team_.rank * shape_.k)));
}

CodeMatrix TopKLearner::encode_by_batch(const Tensor& inputs) {
  // The candidates are what comes near the threshold so far; in the first step, twice as many as needed of each token.
  const double floor = 0.8 * threshold_.item<double>();
  const CodeMatrix candidates =
      encode(inputs, weights().encoder_bias.sub(floor), floor > 0 ? std::nullopt : std::optional(2 * shape_.k));
  const Index wanted = shape_.k * inputs.size(0);
  const Tensor& values = candidates.values;
  const bool sends_fewer = team_.size > 1 && values.numel() > wanted;
  const Tensor all = join_over_team(team_, sends_fewer ? std::get<0>(values.topk(wanted + 1)) : values, device_);
  const double cut = all.numel() > wanted ? std::get<0>(all.kthvalue(all.numel() - wanted)).item<double>() : 0;
  cut_ = cut + floor;
  CodeMatrix kept = candidates.only(values.gt(cut));
  kept.values.add_(floor);
  return kept;
}

CodeMatrix TopKLearner::cut_into_levels(const CodeMatrix& codes, const Tensor& tokens) const {
  if (shape_.inner_widths.empty()) return codes;
  const Index levels = std::ssize(shape_.inner_widths) + 1;
  // A token's entries come by rising feature, so these rise.
  const Tensor rows = tokens.mul(levels);
  for (const Index width : shape_.inner_widths) rows.add_(codes.features.ge(width - own_.latents.begin));
  return {at::searchsorted(rows, at::arange((codes.offsets.size(0) - 1) * levels + 1, rows.options())), codes.features,
          codes.values};
}

double TopKLearner::backward(const LearnerBatch& part) {
  const Tensor inputs = join_over_team(team_, part.inputs, device_);
  batch_tokens_ = part.tokens;
  if (inputs.size(0) == 0) {
    gradient_.zero_();
    cut_ = threshold_.item<double>();
    return 0;
  }
  const DictionaryWeights w = weights();
  const CodeMatrix codes = shape_.is_by_batch ? encode_by_batch(inputs) : encode_by_token(inputs);
  const Tensor tokens = rows_of_entries(codes);
  const CodeMatrix by_level = cut_into_levels(codes, tokens);
  const Index levels = std::ssize(shape_.inner_widths) + 1;
  const Tensor skipped = inputs.slice(1, own_.skip_rows.begin, own_.skip_rows.end);
  // [tokens, levels, d_out]. Each level's prediction adds to that of the level before it.
  const Tensor errors = by_level.times(w.decoder).unflatten(0, {-1, levels});
  const auto level = [](const Tensor& all, Index number) { return all.select(1, number); };
  if (shape_.has_skip) level(errors, 0).addmm_(skipped, w.skip);
  sum_over_team(team_, errors);
  level(errors, 0).add_(w.decoder_bias).sub_(join_over_team(team_, part.targets, device_));
  for (Index i = 1; i < levels; ++i) level(errors, i).add_(level(errors, i - 1));

  const Tensor d_levels = errors.mul(2.0 / part.tokens / levels);
  for (Index i = levels - 1; i > 0; --i) level(d_levels, i - 1).add_(level(d_levels, i));
  const Tensor d_rows = d_levels.flatten(0, 1);
  const Tensor rows = levels == 1 ? tokens : rows_of_entries(by_level);
  // For each entry, its row of d_rows times its feature's decoder row. A zero has none.
  const Tensor d_values = at::_embedding_bag_per_sample_weights_backward(d_rows, w.decoder, codes.features,
                                                                         by_level.offsets, rows, /*mode=*/0)
                              .mul_(codes.values.sign());
  const ByFeature by_feature(codes, own_.latents.size());
  const DictionaryWeights d = gradients();
  by_feature.multiply(codes.values, rows, d_rows, d.decoder);
  by_feature.multiply(d_values, tokens, inputs, d.encoder.t());
  by_feature.multiply(d_values, tokens, inputs.new_ones({inputs.size(0), 1}), d.encoder_bias.unsqueeze(1));
  d.decoder_bias.copy_(level(d_levels, 0).sum(0));
  if (shape_.has_skip) d.skip.copy_(skipped.t().mm(level(d_levels, 0)));
  return level(errors, levels - 1).square().sum().item<double>();
}

Index TopKLearner::silent_latents(Index tokens) const {
  // The silences are summed in fp32, and long ones are rounded.
  return team_.count(silences_.ge(0.999 * tokens).sum().item<Index>());
}

void TopKLearner::step(double rate, double patience) {
  silences_.add_(batch_tokens_).mul_(gradients().encoder_bias.eq(0));
  weights().encoder_bias.add_(silences_.gt(patience), rate);
  if (shape_.is_by_batch) threshold_.lerp_(threshold_.new_full({}, cut_), threshold_.item<double>() > 0 ? 0.2 : 1);
  steps_ += 1;
  const auto update = [&](Range range, Index rows, bool keeps_unit_rows) {
    const auto part = [&](const Tensor& flat) { return flat.slice(0, range.begin, range.end).view({rows, -1}); };
    adam_step({part(parameters_), part(gradient_), part(first_moment_), part(second_moment_)}, steps_, rate,
              keeps_unit_rows);
  };
  const Index latents = own_.latents.size();
  const Index encoder_end = latents * shape_.d_in;
  const Index decoder_end = encoder_end + latents * shape_.output_width();
  update({0, encoder_end}, latents, false);
  update({encoder_end, decoder_end}, latents, true);
  update({decoder_end, parameters_.size(0)}, 1, false);
}

}  // namespace mechgraph

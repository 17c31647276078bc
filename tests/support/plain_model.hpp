#pragma once

// The transformer for autograd: one sequence, in fp64, a head and an expert at a time.

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/zeros_like.h>

#include "engine/model/transformer.hpp"

namespace mechgraph {

class PlainModel {
 public:
  /// Gets the activations at each hook, and gives what the model goes on with.
  using Visit = std::function<Tensor(Hook, const Tensor&)>;

  explicit PlainModel(const Checkpoint& checkpoint, Frozen frozen = {})
      : checkpoint_(&checkpoint), model_(checkpoint.architecture()), frozen_(frozen) {
    for (Index layer = 0; layer < model_.layers; ++layer) blocks_.push_back(checkpoint.block(layer));
  }

  /// The stream after the last block.
  Tensor run(std::span<const TokenId> tokens, const Visit& visit) const {
    Tensor stream = checkpoint_->token_embedding().index_select(0, ids(tokens)).mul(model_.embedding_scale);
    if (model_.rotary_frequencies.empty()) stream += checkpoint_->position_embedding().narrow(0, 0, std::ssize(tokens));
    stream = stream.to(at::kDouble).requires_grad_();
    for (Index layer = 0; layer < model_.layers; ++layer) {
      const auto at_point = [&](Point point, const Tensor& x) { return visit({layer, point}, x.clone()); };
      const auto joining = [&](const Tensor& x, const Affine& norm, Point unnormed, Point normed) {
        return at_point(normed, model_.output_norms ? normed_by(at_point(unnormed, x), norm) : x);
      };
      const BlockWeights& block = blocks_[layer];
      const Tensor before = at_point(Point::resid_pre, stream);
      const Tensor z = at_point(Point::z, heads(layer, normed_by(before, block.attention_norm)));
      stream = before.add(
          joining(linear(z, block.attention_out), block.attention_out_norm, Point::attn_unnormed, Point::attn_out));
      if (!model_.parallel_mlp) stream = at_point(Point::resid_mid, stream);
      const Tensor read = at_point(Point::mlp_stream, model_.parallel_mlp ? before : stream);
      const Tensor input =
          at_point(Point::mlp_in, scaled(at_point(Point::mlp_normalized, normalized(read)), block.mlp_norm));
      const Tensor output = mlp(layer, input);
      stream = stream.add(joining(frozen_.mlps ? output.detach().requires_grad_() : output, block.mlp_out_norm,
                                  Point::mlp_unnormed, Point::mlp_out));
      stream = at_point(Point::resid_post, stream);
    }
    return stream;
  }

  /// What the last norm makes of the last token.
  Tensor final_state(const Tensor& stream) const { return normed_by(stream, checkpoint_->final_norm())[-1]; }

  /// The mean logit of these answers, after the last token.
  Tensor logit(const Tensor& stream, std::span<const TokenId> answers) const {
    const Tensor logits =
        checkpoint_->unembedding().to(at::kDouble).index_select(0, ids(answers)).mv(final_state(stream));
    return (model_.logit_cap ? logits.div(*model_.logit_cap).tanh().mul(*model_.logit_cap) : logits).mean();
  }

 private:
  using Point = Hook::Point;

  static Tensor ids(std::span<const TokenId> tokens) {
    return to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), {});
  }
  static Tensor linear(const Tensor& x, const Affine& layer) {
    return x.mm(layer.weight.to(at::kDouble)).add(layer.bias);
  }
  static Tensor scaled(const Tensor& x, const Affine& norm) { return x.mul(norm.weight).add(norm.bias); }
  Tensor normed_by(const Tensor& x, const Affine& norm) const { return scaled(normalized(x), norm); }

  Tensor normalized(const Tensor& x) const {
    const Tensor deviation = model_.rms_norm ? x : x.sub(x.mean(1, true));
    const Tensor length = deviation.square().mean(1, true).add(model_.norm_epsilon).sqrt();
    return deviation.div(frozen_.norms ? length.detach() : length);
  }

  Tensor rotated(Index layer, const Tensor& x) const {
    const std::vector<float>& frequencies =
        model_.slides(layer) ? model_.sliding_frequencies : model_.rotary_frequencies;
    const Index n = std::ssize(frequencies);
    const Tensor angles = at::arange(x.size(0), at::kDouble).outer(to_tensor(frequencies, {}).to(at::kDouble));
    const Tensor a = x.narrow(1, 0, n);
    const Tensor b = x.narrow(1, n, n);
    return at::cat(
        {a.mul(angles.cos()).sub(b.mul(angles.sin())), b.mul(angles.cos()).add(a.mul(angles.sin())), x.slice(1, 2 * n)},
        1);
  }

  Tensor heads(Index layer, const Tensor& input) const {
    const BlockWeights& block = blocks_[layer];
    const std::vector<Tensor> parts = linear(input, block.qkv).split(model_.d_head, 1);
    const Tensor positions = at::arange(input.size(0));
    const Tensor distance = positions.unsqueeze(1).sub(positions);
    const Tensor is_unseen =
        distance.lt(0).logical_or(distance.ge(model_.slides(layer) ? model_.window : input.size(0)));
    std::vector<Tensor> outputs;
    for (Index head = 0; head < model_.heads; ++head) {
      const Index key = model_.heads + head / (model_.heads / model_.kv_heads);
      const Tensor queries = rotated(layer, model_.qk_norm ? normed_by(parts[head], block.query_norm) : parts[head]);
      const Tensor keys = rotated(layer, model_.qk_norm ? normed_by(parts[key], block.key_norm) : parts[key]);
      Tensor scores = queries.mm(keys.t()).mul(model_.attention_scale);
      if (const std::optional<double> cap = model_.attention_cap) scores = scores.div(*cap).tanh().mul(*cap);
      const Tensor pattern = scores.masked_fill(is_unseen, -1e300).softmax(1);
      outputs.push_back((frozen_.attention ? pattern.detach() : pattern).mm(parts[key + model_.kv_heads]));
    }
    return at::cat(outputs, 1);
  }

  Tensor dense(const Tensor& x, const MlpWeights& weights) const {
    const Tensor first = linear(x, weights.in);
    const char* approximation = model_.activation == Architecture::Activation::gelu_tanh ? "tanh" : "none";
    const Tensor hidden = model_.activation == Architecture::Activation::silu ? first.mul(first.sigmoid())
                                                                              : at::gelu(first, approximation);
    return linear(model_.gated_mlp ? hidden.mul(linear(x, weights.up)) : hidden, weights.out);
  }

  Tensor mlp(Index layer, const Tensor& x) const {
    if (model_.experts == 0) return dense(x, blocks_[layer].mlp);
    const Tensor probabilities = linear(x, blocks_[layer].router).softmax(1);
    const Tensor least = std::get<0>(probabilities.topk(model_.experts_per_token, 1)).slice(1, -1);
    Tensor weights = probabilities.mul(probabilities.ge(least));
    if (model_.normalizes_routing) weights = weights.div(weights.sum(1, true));
    Tensor sum = at::zeros_like(x);
    for (Index expert = 0; expert < model_.experts; ++expert)
      sum = sum.add(dense(x, checkpoint_->expert(layer, expert)).mul(weights.narrow(1, expert, 1)));
    return sum;
  }

  const Checkpoint* checkpoint_;
  Architecture model_;
  Frozen frozen_;
  std::vector<BlockWeights> blocks_;
};

}  // namespace mechgraph

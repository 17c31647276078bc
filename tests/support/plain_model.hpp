#pragma once

// The transformer for autograd: one sequence, in fp64, a head and an expert at a time.

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>

#include <map>

#include "engine/model/transformer.hpp"

namespace mechgraph {

class PlainModel {
 public:
  /// Gets the activations at each hook, and gives what the model goes on with.
  using Visit = std::function<Tensor(Hook, const Tensor&)>;

  explicit PlainModel(const Checkpoint& checkpoint, Frozen frozen = {})
      : checkpoint_(&checkpoint), model_(checkpoint.architecture()), frozen_(frozen) {
    for (Index layer = 0; layer < model_.layers(); ++layer) {
      blocks_.push_back(checkpoint.block(layer));
      for (Index number = 0; number < model_.blocks[layer].experts.value_or(ExpertsSpec()).count; ++number)
        experts_[layer].push_back(checkpoint.expert(layer, number));
    }
  }

  /// The stream after the last block.
  Tensor run(std::span<const TokenId> tokens, const Visit& visit) const {
    Tensor embedded =
        checkpoint_->token_embedding().index_select(0, ids(tokens)).mul(model_.embedding_scale).to(at::kDouble);
    if (model_.learned_positions) embedded += checkpoint_->position_embedding().narrow(0, 0, std::ssize(tokens));
    Tensor stream = embedded.clone().requires_grad_();
    KeysAndValues lent;
    for (Index layer = 0; layer < model_.layers(); ++layer) {
      const auto at_point = [&](Point point, const Tensor& x) { return visit({layer, point}, x.clone()); };
      const BlockSpec& spec = model_.blocks[layer];
      const BlockWeights& block = blocks_[layer];
      const Tensor before = at_point(Point::resid_pre, stream);
      const Tensor input = normed_by(before, block.mixer_norm);
      const Tensor z =
          at_point(Point::z, spec.attention() == nullptr ? delta_net(layer, input) : attention(layer, input, lent));
      Tensor mixed = linear(z, block.mixer_out);
      if (spec.output_norms) mixed = normed_by(at_point(Point::attn_unnormed, mixed), block.mixer_out_norm);
      stream = before.add(at_point(Point::attn_out, mixed));
      if (!spec.parallel_mlp) stream = at_point(Point::resid_mid, stream);
      stream = stream.add(feed_forward(layer, spec.parallel_mlp ? before : stream, visit));
      if (spec.layer_embedding)
        stream = stream.add(
            at_point(Point::layer_embedding_out, held_if_frozen(layer_embedding(layer, tokens, embedded, stream))));
      stream = at_point(Point::resid_post, stream.mul(block.stream_scale));
    }
    return stream;
  }

  /// What a block's MLP adds to the stream.
  Tensor feed_forward(Index layer, const Tensor& stream, const Visit& visit) const {
    const auto at_point = [&](Point point, const Tensor& x) { return visit({layer, point}, x.clone()); };
    const BlockSpec& spec = model_.blocks[layer];
    const BlockWeights& block = blocks_[layer];
    Tensor input = at_point(Point::mlp_stream, stream);
    const Tensor plain = spec.input_norms ? at_point(Point::mlp_normalized, normalized(input, frozen_.norms)) : input;
    input = at_point(Point::mlp_in, spec.input_norms ? scaled(plain, block.mlp_norm) : input);
    Tensor output = spec.mlp ? dense(input, block.mlp, *spec.mlp) : at::zeros_like(input);
    if (spec.joins(ExpertsSpec::Join::normalized)) {
      output = scaled(normalized(output), block.dense_norm)
                   .add(scaled(normalized(experts(layer, plain)), block.experts_norm));
    } else if (spec.experts) {
      output = experts(layer, input).add(spec.mlp ? output.mul(linear(input, block.dense_gate).sigmoid()) : output);
    }
    output = held_if_frozen(output);
    return at_point(Point::mlp_out,
                    spec.output_norms ? normed_by(at_point(Point::mlp_unnormed, output), block.mlp_out_norm) : output);
  }

  /// The last token, normalised without gain and bias.
  Tensor final_state(const Tensor& stream) const { return normalized(stream, frozen_.norms)[-1]; }
  /// From such a state, before any cap.
  Tensor uncapped_logits(const Tensor& state) const {
    return checkpoint_->unembedding().to(at::kDouble).mv(scaled(state.to(at::kDouble), checkpoint_->final_norm()));
  }
  Tensor logits(const Tensor& state) const {
    const Tensor found = uncapped_logits(state);
    return model_.logit_cap ? found.div(*model_.logit_cap).tanh().mul(*model_.logit_cap) : found;
  }
  /// The mean logit of these answers, after the last token.
  Tensor logit(const Tensor& stream, std::span<const TokenId> answers) const {
    return logits(final_state(stream)).index_select(0, ids(answers)).mean();
  }

 private:
  using Point = Hook::Point;
  /// By layer, the keys and the values.
  using KeysAndValues = std::map<Index, std::pair<std::vector<Tensor>, std::vector<Tensor>>>;

  static Tensor ids(std::span<const TokenId> tokens) {
    return to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), {});
  }
  static Tensor linear(const Tensor& x, const Affine& layer) {
    return x.mm(layer.weight.to(at::kDouble)).add(layer.bias);
  }
  static Tensor scaled(const Tensor& x, const Affine& norm) { return x.mul(norm.weight).add(norm.bias); }
  static Tensor silu(const Tensor& x) { return x.mul(x.sigmoid()); }
  Tensor held_if_frozen(const Tensor& x) const { return frozen_.mlps ? x.detach().requires_grad_() : x; }
  Tensor normed_by(const Tensor& x, const Affine& norm) const {
    return norm.weight.defined() ? scaled(normalized(x, frozen_.norms), norm) : x;
  }

  Tensor normalized(const Tensor& x, bool is_frozen = false) const {
    const Tensor deviation = model_.rms_norm ? x : x.sub(x.mean(1, true));
    const Tensor length = deviation.square().mean(1, true).add(model_.norm_epsilon).sqrt();
    return deviation.div(is_frozen ? length.detach() : length);
  }

  static Tensor rotated(const RotarySpec& rotary, const Tensor& x) {
    const Index n = std::ssize(rotary.frequencies);
    const Tensor angles = at::arange(x.size(0), at::kDouble).outer(to_tensor(rotary.frequencies, {}).to(at::kDouble));
    const Tensor a = x.narrow(1, 0, n).mul(rotary.gain);
    const Tensor b = x.narrow(1, n, n).mul(rotary.gain);
    return at::cat(
        {a.mul(angles.cos()).sub(b.mul(angles.sin())), b.mul(angles.cos()).add(a.mul(angles.sin())), x.slice(1, 2 * n)},
        1);
  }

  Tensor attention(Index layer, const Tensor& input, KeysAndValues& lent) const {
    const AttentionSpec& spec = *model_.blocks[layer].attention();
    const AttentionWeights& weights = blocks_[layer].attention;
    const Tensor qkv = linear(input, weights.qkv);
    const auto turned_heads = [&](const Tensor& all, const Affine& norm) {
      const bool spans_heads = spec.qk_norm == AttentionSpec::QkNorm::all_heads;
      std::vector<Tensor> heads = (spans_heads ? normed_by(all, norm) : all).split(spec.d_head, 1);
      for (Tensor& head : heads) head = rotated(spec.rotary, spans_heads ? head : normed_by(head, norm));
      return heads;
    };
    const std::vector<Tensor> queries = turned_heads(qkv.narrow(1, 0, spec.width()), weights.query_norm);
    auto& [keys, values] = lent[spec.keys_from.value_or(layer)];
    if (!spec.keys_from) {
      const std::vector<Tensor> both = qkv.slice(1, spec.width()).chunk(2, 1);
      keys = turned_heads(both[0], weights.key_norm);
      values = both[1].split(spec.d_head, 1);
      for (Tensor& head : values) head = spec.normalizes_values ? normalized(head, frozen_.norms) : head;
    }
    const Tensor positions = at::arange(input.size(0));
    const Tensor distance = positions.unsqueeze(1).sub(positions);
    const Tensor is_seen = distance.ge(0).logical_and(distance.lt(spec.window.value_or(input.size(0))));
    std::vector<Tensor> outputs;
    for (Index head = 0; head < spec.heads; ++head) {
      const Index key = head / (spec.heads / spec.kv_heads);
      Tensor scores = queries[head].mm(keys[key].t()).mul(spec.scale);
      if (const std::optional<double> cap = spec.cap) scores = scores.div(*cap).tanh().mul(*cap);
      const Tensor powers = scores.exp().mul(is_seen);
      const Tensor pattern =
          powers.div(powers.sum(1, true).add(spec.has_sinks ? std::exp(weights.sinks[head].item<double>()) : 0));
      outputs.push_back((frozen_.attention ? pattern.detach() : pattern).mm(values[key]));
    }
    return spec.has_gate ? at::cat(outputs, 1).mul(linear(input, weights.gate).sigmoid()) : at::cat(outputs, 1);
  }

  /// A token at a time.
  Tensor delta_net(Index layer, const Tensor& input) const {
    const auto& spec = std::get<DeltaNetSpec>(model_.blocks[layer].mixer);
    const DeltaNetWeights& weights = blocks_[layer].delta_net;
    const std::vector<Tensor> parts =
        linear(input, weights.in)
            .split_with_sizes({spec.channels(), spec.width(), spec.value_heads, spec.value_heads}, 1);
    const Tensor decays = parts[3].add(weights.decay_bias).exp().log1p().mul(weights.decay_rates).neg().exp();
    const auto unit = [](const Tensor& x) { return x.div(x.square().sum().add(1e-6).sqrt()); };
    std::vector<Tensor> states(spec.value_heads, input.new_zeros({spec.d_key, spec.d_value}));
    std::vector<Tensor> outputs;
    for (Index token = 0; token < input.size(0); ++token) {
      const Index seen = std::min(token + 1, spec.convolved_tokens);
      const Tensor channels =
          silu(parts[0].narrow(0, token + 1 - seen, seen).mul(weights.convolution.slice(0, -seen)).sum(0));
      for (Index head = 0; head < spec.value_heads; ++head) {
        const Index own = head / (spec.value_heads / spec.key_heads);
        const Tensor query = unit(channels.narrow(0, own * spec.d_key, spec.d_key)).div(std::sqrt(spec.d_key));
        const Tensor key = unit(channels.narrow(0, (spec.key_heads + own) * spec.d_key, spec.d_key));
        const Tensor value = channels.slice(0, -spec.width()).chunk(spec.value_heads)[head];
        const Tensor decayed = states[head].mul(decays[token][head]);
        states[head] = decayed.add(key.outer(value.sub(key.matmul(decayed))).mul(parts[2][token][head].sigmoid()));
        outputs.push_back(query.matmul(states[head]));
      }
    }
    return normalized(at::stack(outputs)).mul(weights.gain).view_as(parts[1]).mul(silu(parts[1]));
  }

  static Tensor nonlinearity(const Tensor& x, const MlpSpec& spec) {
    return spec.nonlinearity == Nonlinearity::silu
               ? silu(x)
               : at::gelu(x, spec.nonlinearity == Nonlinearity::gelu_tanh ? "tanh" : "none");
  }

  static Tensor dense(const Tensor& x, const MlpWeights& weights, const MlpSpec& spec) {
    const Tensor first = linear(x, weights.in);
    if (const auto clamp = spec.clamp) {
      const Tensor gate = first.clamp_max(clamp->limit);
      return linear(gate.mul(gate.mul(clamp->sharpness).sigmoid())
                        .mul(linear(x, weights.up).clamp(-clamp->limit, clamp->limit).add(1)),
                    weights.out);
    }
    return linear(spec.is_gated ? nonlinearity(first, spec).mul(linear(x, weights.up)) : nonlinearity(first, spec),
                  weights.out);
  }

  Tensor experts(Index layer, const Tensor& x) const {
    const ExpertsSpec& spec = model_.blocks[layer].experts.value();
    const Tensor probabilities = linear(x, blocks_[layer].router).softmax(1);
    const Tensor least = std::get<0>(probabilities.topk(spec.per_token, 1)).slice(1, -1);
    Tensor weights = probabilities.mul(probabilities.ge(least));
    if (spec.normalizes_routing) weights = weights.div(weights.sum(1, true));
    Tensor sum = at::zeros_like(x);
    for (Index expert = 0; expert < spec.count; ++expert)
      sum = sum.add(dense(x, experts_.at(layer)[expert], spec.each).mul(weights.narrow(1, expert, 1)));
    return sum;
  }

  Tensor layer_embedding(Index layer, std::span<const TokenId> tokens, const Tensor& embedded,
                         const Tensor& stream) const {
    const BlockWeights& block = blocks_[layer];
    const LayerEmbeddingTable table = checkpoint_->layer_embedding_table();
    const auto own = [&](const Tensor& all) { return all.chunk(model_.layers(), 1)[layer]; };
    const Tensor embedding = scaled(normalized(own(linear(embedded, table.projection))), table.norm)
                                 .add(own(table.rows({tokens.begin(), tokens.end()})));
    const Tensor hidden =
        nonlinearity(linear(stream, block.layer_embedding.in), model_.blocks[layer].layer_embedding.value())
            .mul(embedding);
    return scaled(normalized(linear(hidden, block.layer_embedding.out)), block.layer_embedding_norm);
  }

  const Checkpoint* checkpoint_;
  Architecture model_;
  Frozen frozen_;
  std::vector<BlockWeights> blocks_;
  std::map<Index, std::vector<MlpWeights>> experts_;
};

}  // namespace mechgraph

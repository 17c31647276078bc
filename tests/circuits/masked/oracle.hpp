#pragma once

// The masked model as docs/methods.md defines it: one prompt, one edge at a time, on the weights as they are stored.

#include "engine/edges/masked_model.hpp"
#include "support/plain_model.hpp"

namespace mechgraph::oracle {

struct Pass {
  std::vector<Tensor> outputs;   ///< of each source
  std::vector<Tensor> carried;   ///< by each edge
  Tensor logits;                 ///< after the last token
  std::vector<Tensor> patterns;  ///< of each head
};

inline Tensor normalized(const Tensor& x, const Affine& norm, const Architecture& model) {
  if (!norm.weight.defined()) return x;
  const Tensor deviation = model.rms_norm ? x : x.sub(x.mean(1, true));
  return deviation.div(deviation.square().mean(1, true).add(model.norm_epsilon).sqrt()).mul(norm.weight).add(norm.bias);
}

/// The outputs of `qkv` for all queries, keys or values.
inline Tensor kind_of(const Tensor& all, HeadInput input, const AttentionSpec& spec) {
  const Index shared = spec.kv_heads * spec.d_head;
  if (input == HeadInput::q) return all.narrow(-1, 0, spec.width());
  return all.narrow(-1, spec.width() + (input == HeadInput::v ? shared : 0), shared);
}

/// A head's columns of those.
inline Tensor columns_of(const Tensor& kind, Index head, const AttentionSpec& spec) {
  return kind.narrow(-1, head / (spec.width() / kind.size(-1)) * spec.d_head, spec.d_head);
}

/// For each head, with what the norm's bias adds. Only a bias that reaches the output unchanged is moved there.
inline std::vector<Tensor> value_biases_of(const BlockWeights& block, const AttentionSpec& spec) {
  auto [weight, all] = block.attention.qkv;
  if (block.mixer_norm.bias.defined()) all = weight.t().mv(block.mixer_norm.bias).add(all);
  std::vector<Tensor> biases(spec.heads);
  for (Index head = 0; head < spec.heads; ++head)
    biases[head] =
        columns_of(kind_of(all, HeadInput::v, spec), head, spec).mul(spec.has_sinks || spec.normalizes_values ? 0 : 1);
  return biases;
}

/// A pass while it is computed, a node at a time.
struct Walk {
  const Architecture& model;
  const EdgeGraph& graph;
  Tensor gates;
  std::vector<Tensor> replacements;
  Tensor positions;
  Pass pass;
  std::vector<BlockWeights> blocks;

  /// Each destination has a stream of its own, which is built as the model builds its one stream.
  /// With `like`, it reads only the sources of that other destination.
  Tensor read(Index destination, std::optional<Index> like = {}) {
    const Range edges = graph.edges_into(destination);
    const auto carried = [&](Index source) {
      const Tensor gate = gates[edges.begin + source];
      Tensor x = pass.outputs[source].mul(gate);
      if (!replacements.empty()) x = x.add(replacements[source].mul(gate.neg().add(1)));
      if (x.requires_grad()) x.retain_grad();
      return pass.carried[edges.begin + source] = x;
    };
    const Index sources = graph.edges_into(like.value_or(destination)).size();
    Tensor stream = carried(0).narrow(1, 0, model.d_model);
    for (Index layer = 0; graph.head_source(layer, 0) < sources; ++layer) {
      Tensor heads = at::zeros_like(stream);
      for (Index head = 0; head < graph.shape().heads; ++head)
        heads = heads.add(carried(graph.head_source(layer, head)));
      stream = stream.add(normalized(heads, blocks[layer].mixer_out_norm, model));
      if (graph.mlp_source(layer) < sources)
        stream = stream.add(carried(graph.mlp_source(layer))).mul(blocks[layer].stream_scale);
    }
    return stream;
  }

  Tensor project(Index layer, Index head, HeadInput input, const Tensor& value_bias) {
    const AttentionSpec& spec = *model.blocks[layer].attention();
    const Index owner = input == HeadInput::q ? layer : spec.keys_from.value_or(layer);
    const AttentionWeights& weights = blocks[owner].attention;
    const Tensor x =
        normalized(read(graph.head_destination(layer, input, head), graph.head_destination(owner, input, head)),
                   blocks[owner].mixer_norm, model);
    const Tensor all = kind_of(x.mm(weights.qkv.weight).add(weights.qkv.bias), input, spec);
    if (input == HeadInput::v)
      return normalized(columns_of(all, head, spec).sub(value_bias),
                        spec.normalizes_values ? unit_gain(spec.d_head) : Affine(), model);
    const Affine& norm = input == HeadInput::q ? weights.query_norm : weights.key_norm;
    const Tensor own = spec.qk_norm == AttentionSpec::QkNorm::all_heads
                           ? columns_of(normalized(all, norm, model), head, spec)
                           : normalized(columns_of(all, head, spec), norm, model);
    return Rotary(spec.rotary, positions, {}).rotated(own.unsqueeze(1)).squeeze(1);
  }

  void add_heads(Index layer) {
    const AttentionSpec& spec = *model.blocks[layer].attention();
    const BlockWeights& block = blocks[layer];
    const Index length = positions.size(0);
    const std::vector<Tensor> value_biases = value_biases_of(blocks[spec.keys_from.value_or(layer)], spec);
    const Tensor bias_share =
        block.mixer_out.weight.t().mv(at::cat(value_biases)).add(block.mixer_out.bias).div(spec.heads);
    const Tensor distance = positions.unsqueeze(1).sub(positions);
    for (Index head = 0; head < spec.heads; ++head) {
      const auto projected = [&](HeadInput input) { return project(layer, head, input, value_biases[head]); };
      Tensor scores = projected(HeadInput::q).mm(projected(HeadInput::k).t()).mul(spec.scale);
      if (const std::optional<double> cap = spec.cap) scores = scores.div(*cap).tanh().mul(*cap);
      const Tensor sink =
          scores.new_full({length, 1}, spec.has_sinks ? block.attention.sinks[head].item<double>() : -1e30);
      const Tensor seen =
          scores.masked_fill(distance.lt(0).logical_or(distance.ge(spec.window.value_or(length))), -1e30);
      const Tensor weights = pass.patterns.emplace_back(at::cat({seen, sink}, 1).softmax(1).narrow(1, 0, length));
      pass.outputs.push_back(weights.mm(projected(HeadInput::v))
                                 .mm(block.mixer_out.weight.narrow(0, head * spec.d_head, spec.d_head))
                                 .add(bias_share));
    }
  }

  void add_mlp(Index layer, const PlainModel& plain) {
    const Tensor stream = read(graph.mlp_destination(layer)).to(at::kDouble);
    Tensor output = plain.feed_forward(layer, stream, [](Hook /*hook*/, const Tensor& x) { return x; });
    if (model.blocks[layer].layer_embedding) {
      const Tensor& input = pass.carried[graph.edges_into(graph.mlp_destination(layer)).begin];
      output = output.add(plain.layer_embedding(layer, input.slice(1, model.d_model), stream.add(output)));
    }
    pass.outputs.push_back(output.to(at::kFloat));
  }
};

/// `replacements` is empty for zero ablation. `embedding`, if defined, stands in for that of the tokens.
inline Pass run(const Checkpoint& checkpoint, const std::vector<TokenId>& tokens, const Tensor& gates,
                const std::vector<Tensor>& replacements = {}, const Tensor& embedding = {}) {
  const Architecture& model = checkpoint.architecture();
  const EdgeGraph graph(shape_of(model));
  const PlainModel plain(checkpoint);
  const Tensor positions = at::arange(std::ssize(tokens));
  Tensor input = gates.new_empty({std::ssize(tokens), model.d_model});
  Embedding(checkpoint, {}).apply(tokens, positions, input);
  if (model.layer_embedding_width() > 0)
    input = at::cat({input, plain.embeddings_for_blocks(tokens, input.to(at::kDouble)).to(at::kFloat)}, 1);
  if (embedding.defined()) input = embedding;

  Walk walk{model, graph, gates, replacements, positions, {{input}, std::vector<Tensor>(graph.edges())}};
  for (Index layer = 0; layer < model.layers(); ++layer) {
    walk.blocks.push_back(checkpoint.block(layer));
    walk.add_heads(layer);
    walk.add_mlp(layer, plain);
  }
  walk.pass.logits = plain.logits(plain.final_state(walk.read(graph.logits()).to(at::kDouble))).to(at::kFloat);
  return walk.pass;
}

inline Tensor loss(Loss kind, const Prompt& prompt, const Tensor& logits, const Tensor& full_logits) {
  if (kind == Loss::kl) return full_logits.softmax(0).mul(full_logits.log_softmax(0).sub(logits.log_softmax(0))).sum();
  const auto mean = [&](const std::vector<TokenId>& ids) {
    return logits.index_select(0, to_tensor(std::vector<Index>(ids.begin(), ids.end()), {})).mean();
  };
  const Tensor difference = mean(prompt.good).sub(mean(prompt.bad));
  if (kind == Loss::logit_diff) return difference.neg();
  const Tensor wrong = difference.sigmoid().log().neg();
  return kind == Loss::task ? wrong : wrong.sub(difference.neg().sigmoid().log()).div(2);
}

}  // namespace mechgraph::oracle

#pragma once

// The masked model as docs/methods.md defines it: one prompt, one edge at a time, on the weights as they are stored.

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>

#include "engine/edges/masked_model.hpp"
#include "engine/model/embedding.hpp"
#include "engine/model/rotary.hpp"

namespace mechgraph::oracle {

struct Pass {
  std::vector<Tensor> outputs;   ///< of each source
  std::vector<Tensor> inputs;    ///< of each destination
  Tensor logits;                 ///< after the last token
  std::vector<Tensor> patterns;  ///< of each head
};

inline Tensor normalized(const Tensor& x, const Affine& norm, const Architecture& model) {
  const Tensor deviation = model.rms_norm ? x : x.sub(x.mean(1, true));
  return deviation.div(deviation.square().mean(1, true).add(model.norm_epsilon).sqrt()).mul(norm.weight).add(norm.bias);
}

inline Tensor mlp(const Tensor& x, const BlockWeights& block, const Architecture& model) {
  const Tensor first = x.mm(block.mlp.in.weight).add(block.mlp.in.bias);
  Tensor hidden = model.activation == Architecture::Activation::silu
                      ? first.mul(first.sigmoid())
                      : at::gelu(first, model.activation == Architecture::Activation::gelu_tanh ? "tanh" : "none");
  if (model.gated_mlp) hidden = hidden.mul(x.mm(block.mlp.up.weight).add(block.mlp.up.bias));
  return hidden.mm(block.mlp.out.weight).add(block.mlp.out.bias);
}

/// A head's columns of the outputs of `qkv`.
inline Tensor columns_of(const Tensor& all, HeadInput input, Index head, const Architecture& model) {
  const Index key = model.heads + head / (model.heads / model.kv_heads);
  return all.narrow(-1, std::array{head, key, key + model.kv_heads}[static_cast<Index>(input)] * model.d_head,
                    model.d_head);
}

/// For each head, with what the norm's bias adds.
inline std::vector<Tensor> value_biases_of(const BlockWeights& block, const Architecture& model) {
  const Tensor all = block.qkv.weight.t().mv(block.attention_norm.bias).add(block.qkv.bias);
  std::vector<Tensor> biases(model.heads);
  for (Index head = 0; head < model.heads; ++head) biases[head] = columns_of(all, HeadInput::v, head, model);
  return biases;
}

/// `replacements` is empty for zero ablation. `embedding`, if defined, stands in for that of the tokens.
inline Pass run(const Checkpoint& checkpoint, const std::vector<TokenId>& tokens, const Tensor& gates,
                const std::vector<Tensor>& replacements = {}, const Tensor& embedding = {}) {
  const Architecture& model = checkpoint.architecture();
  const EdgeGraph graph(shape_of(model));
  const Index length = std::ssize(tokens);
  const Index d_head = model.d_head;
  const Tensor positions = at::arange(length);
  Pass pass{{gates.new_empty({length, model.d_model})}, std::vector<Tensor>(graph.destinations())};
  Embedding(checkpoint, {}).apply(tokens, positions, pass.outputs[0]);
  if (embedding.defined()) pass.outputs[0] = embedding;

  const auto read = [&](Index destination, const Affine& norm) {
    const Range edges = graph.edges_into(destination);
    Tensor sum = gates.new_zeros({length, model.d_model});
    for (Index source = 0; source < edges.size(); ++source) {
      const Tensor gate = gates[edges.begin + source];
      sum = sum.add(pass.outputs[source].mul(gate));
      if (!replacements.empty()) sum = sum.add(replacements[source].mul(gate.neg().add(1)));
    }
    if (sum.requires_grad()) sum.retain_grad();
    pass.inputs[destination] = sum;
    return normalized(sum, norm, model);
  };
  const Rotary rotary(model.rotary_frequencies, positions);
  for (Index layer = 0; layer < model.layers; ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    const std::vector<Tensor> value_biases = value_biases_of(block, model);
    const Tensor bias_share =
        block.attention_out.weight.t().mv(at::cat(value_biases)).add(block.attention_out.bias).div(model.heads);
    for (Index head = 0; head < model.heads; ++head) {
      const auto project = [&](HeadInput input) {
        const Tensor all = read(graph.head_destination(layer, input, head), block.attention_norm).mm(block.qkv.weight);
        Tensor own = columns_of(all.add(block.qkv.bias), input, head, model);
        if (input == HeadInput::v) return own.sub(value_biases[head]);
        if (model.qk_norm) own = normalized(own, input == HeadInput::q ? block.query_norm : block.key_norm, model);
        return rotary.rotated(own.unsqueeze(1)).squeeze(1);
      };
      const Tensor scores = project(HeadInput::q).mm(project(HeadInput::k).t()).mul(model.attention_scale);
      const Tensor weights = scores.masked_fill(positions.gt(positions.unsqueeze(1)), -1e30).softmax(1);
      pass.patterns.push_back(weights);
      pass.outputs.push_back(weights.mm(project(HeadInput::v))
                                 .mm(block.attention_out.weight.narrow(0, head * d_head, d_head))
                                 .add(bias_share));
    }
    pass.outputs.push_back(mlp(read(graph.mlp_destination(layer), block.mlp_norm), block, model));
  }
  pass.logits = checkpoint.unembedding().mv(read(graph.logits(), checkpoint.final_norm())[length - 1]);
  return pass;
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

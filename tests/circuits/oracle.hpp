#pragma once

// The masked model as docs/circuits.md defines it: one prompt, one edge at a time, on the weights as they are stored.

#include <ATen/ops/arange.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>

#include <cmath>

#include "circuits/masked/masked_model.hpp"
#include "model/embedding.hpp"
#include "model/rotary.hpp"

namespace mechgraph::oracle {

struct Pass {
  std::vector<Tensor> outputs;  ///< of each source
  std::vector<Tensor> inputs;   ///< of each destination
  Tensor logits;                ///< after the last token
};

/// `replacements` is empty for zero ablation. `embedding`, if defined, stands in for that of the tokens.
inline Pass run(const Checkpoint& checkpoint, const std::vector<TokenId>& tokens, const Tensor& gates,
                const std::vector<Tensor>& replacements = {}, const Tensor& embedding = {}) {
  const Architecture& model = checkpoint.architecture();
  const EdgeGraph graph(shape_of(model));
  const Index length = std::ssize(tokens);
  const Index d_head = model.d_head();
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
    return at::layer_norm(sum, {model.d_model}, norm.weight, norm.bias, model.norm_epsilon);
  };
  const Rotary rotary(model, positions);
  for (Index layer = 0; layer < model.layers; ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    const Tensor value_bias = block.qkv.weight.t().mv(block.attention_norm.bias).add(block.qkv.bias).chunk(3)[2];
    const Tensor bias_share =
        block.attention_out.weight.t().mv(value_bias).add(block.attention_out.bias).div(model.heads);
    for (Index head = 0; head < model.heads; ++head) {
      const auto project = [&](HeadInput input) {
        const Tensor all = read(graph.head_destination(layer, input, head), block.attention_norm).mm(block.qkv.weight);
        const Tensor own =
            all.add(block.qkv.bias).narrow(1, static_cast<Index>(input) * model.d_model + head * d_head, d_head);
        return input == HeadInput::v ? own.sub(value_bias.narrow(0, head * d_head, d_head))
                                     : rotary.rotated(own.unsqueeze(1)).squeeze(1);
      };
      const Tensor scores = project(HeadInput::q).mm(project(HeadInput::k).t()).div(std::sqrt(d_head));
      const Tensor weights = scores.masked_fill(positions.gt(positions.unsqueeze(1)), -1e30).softmax(1);
      pass.outputs.push_back(weights.mm(project(HeadInput::v))
                                 .mm(block.attention_out.weight.narrow(0, head * d_head, d_head))
                                 .add(bias_share));
    }
    const Tensor hidden =
        read(graph.mlp_destination(layer), block.mlp_norm).mm(block.mlp_in.weight).add(block.mlp_in.bias);
    pass.outputs.push_back(
        at::gelu(hidden, model.tanh_gelu ? "tanh" : "none").mm(block.mlp_out.weight).add(block.mlp_out.bias));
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

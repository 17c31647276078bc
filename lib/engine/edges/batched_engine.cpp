#include <ATen/ops/mm.h>
#include <ATen/ops/zeros_like.h>

#include <limits>

#include "engine/compute/torch_attention.hpp"
#include "engine/edges/engine.hpp"
#include "engine/edges/folded.hpp"
#include "engine/model/activation.hpp"
#include "engine/model/norm.hpp"
#include "engine/model/rotary.hpp"

namespace mechgraph {
namespace {

class BatchedEngine : public Engine {
 public:
  BatchedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device);

  void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) override;
  Tensor forward(const Gates& gates, const Circuit* wanted) override;
  void look_inside(const Gates& gates, const Insides& insides) override;
  Tensor differences() override { return sources_.clone(); }
  std::vector<float> backward(const Tensor& d_final, const Tensor& differences) override;
  Tensor input_gradient(Index destination) const override { return d_inputs_[destination]; }

 private:
  /// A layer's heads, its MLP, or the last norm. Autograd knows only the way from its inputs to its outputs. The edges
  /// are differentiated by hand, so that the sources are multiplied where they lie, and never copied.
  struct Node {
    Range destinations;
    Tensor inputs;  ///< [destinations, rows, d_model], summed
    Index first_source = 0;
    Tensor outputs;  ///< [sources, rows, d_model]
  };

  /// Of one number for each edge, those into the destinations: [destinations, the sources that they read].
  Tensor edges_into(const Tensor& edges, Range destinations) const;
  /// Starts a node, and returns its normalised inputs.
  Tensor read(Range destinations);
  /// Ends the node that `read` started, with its outputs.
  void write(Index first_source, const Tensor& outputs);
  Tensor attention(Index layer, const Tensor& inputs) const;
  Tensor mlp(Index layer, const Tensor& input) const;

  Architecture architecture_;
  EdgeGraph graph_;
  Device device_;
  std::vector<FoldedBlock> blocks_;

  const Batch* batch_ = nullptr;
  Tensor replacement_, positions_;
  /// [rows, rows]: 0 where a row attends to another, and -infinity elsewhere.
  Tensor attention_bias_;
  Tensor gates_;
  bool is_recording_ = false;
  /// [sources, rows, d_model]: o - r.
  Tensor sources_;
  std::vector<Node> nodes_;
  /// By destination, from the last backward pass.
  std::vector<Tensor> d_inputs_;
  /// Defined during `look_inside`, with `seen_`: the places of the batch's contexts in a whole pattern.
  Insides insides_;
  Tensor seen_;
};

/// With fp32 in and out, and the operands in the weights' type.
Tensor product(const Tensor& x, const Tensor& weight) {
  return x.to(weight.scalar_type()).matmul(weight).to(at::kFloat);
}

BatchedEngine::BatchedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device)
    : architecture_(checkpoint.architecture()), graph_(std::move(graph)), device_(device) {
  for (Index layer = 0; layer < architecture_.layers; ++layer) {
    FoldedBlock& block = blocks_.emplace_back(checkpoint.block(layer), architecture_);
    if (architecture_.qk_norm) block.qk_gains = block.qk_gains.to(torch_device(device));
    for (Affine* affine : {&block.qkv, &block.out, &block.mlp_in, &block.mlp_out}) {
      *affine = {affine->weight.to(torch_device(device), operand_type(device)), affine->bias.to(torch_device(device))};
    }
  }
}

void BatchedEngine::load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) {
  nodes_.clear();
  d_inputs_.clear();
  sources_.reset();  // so that two are never held at once
  sources_ = embedding.new_empty({graph_.sources(), batch.rows(), architecture_.d_model});
  sources_[0].copy_(replacement.defined() ? embedding.sub(replacement[0]) : embedding);
  batch_ = &batch;
  replacement_ = replacement;
  positions_ = to_tensor(batch.positions, device_);
  std::vector<float> bias(batch.rows() * batch.rows(), -std::numeric_limits<float>::infinity());
  for (Index row = 0; row < batch.rows(); ++row) {
    for (const Index other : batch.contexts[row]) bias[row * batch.rows() + other] = 0;
  }
  attention_bias_ = to_tensor(bias, device_).view({batch.rows(), batch.rows()});
}

Tensor BatchedEngine::edges_into(const Tensor& edges, Range destinations) const {
  const Range first = graph_.edges_into(destinations.begin);
  return edges.narrow(0, first.begin, destinations.size() * first.size()).view({destinations.size(), first.size()});
}

Tensor BatchedEngine::read(Range destinations) {
  const Tensor gates = edges_into(gates_, destinations);
  const Tensor inputs = sources_.new_empty({destinations.size(), sources_.size(1), sources_.size(2)});
  Tensor flat = inputs.flatten(1);
  at::mm_out(flat, gates, sources_.narrow(0, 0, gates.size(1)).flatten(1));
  if (replacement_.defined()) inputs.add_(replacement_.narrow(0, 0, gates.size(1)).sum(0));
  if (is_recording_) nodes_.push_back({destinations, inputs.requires_grad_()});
  return rms_normalized(inputs, architecture_.norm_epsilon);
}

void BatchedEngine::write(Index first_source, const Tensor& outputs) {
  const Tensor target = sources_.narrow(0, first_source, outputs.size(0)).copy_(outputs.detach());
  if (replacement_.defined()) target.sub_(replacement_.narrow(0, first_source, outputs.size(0)));
  if (!is_recording_) return;
  nodes_.back().first_source = first_source;
  nodes_.back().outputs = outputs;
}

Tensor BatchedEngine::attention(Index layer, const Tensor& inputs) const {
  const FoldedBlock& block = blocks_[layer];
  std::vector<Tensor> qkv = product(inputs, block.qkv.weight).add(block.qkv.bias.unsqueeze(1)).chunk(3);
  for (Index i = 0; architecture_.qk_norm && i < 2; ++i) {
    qkv[i] = rms_normalized(qkv[i], architecture_.norm_epsilon).mul(block.qk_gains[i]);
  }
  const Rotary rotary(architecture_.rotary_frequencies, positions_);
  const auto rotated = [&](const Tensor& x) { return rotary.rotated(x.transpose(0, 1)).transpose(0, 1); };
  const Tensor weights = attention_pattern(rotated(qkv[0]), rotated(qkv[1]), attention_bias_);
  const Tensor mixed = weights.bmm(qkv[2]);
  if (insides_.heads.defined()) {
    insides_.heads[layer].copy_(mixed.transpose(0, 1));
    insides_.patterns[layer].copy_(weights.flatten(1).index_select(1, seen_));
  }
  return product(mixed, block.out.weight).add(block.out.bias);
}

Tensor BatchedEngine::mlp(Index layer, const Tensor& input) const {
  const FoldedBlock& block = blocks_[layer];
  const Tensor hidden = activated(product(input, block.mlp_in.weight).add(block.mlp_in.bias), architecture_);
  if (insides_.hidden.defined()) insides_.hidden[layer].copy_(hidden[0]);
  return product(hidden, block.mlp_out.weight).add(block.mlp_out.bias);
}

void BatchedEngine::look_inside(const Gates& gates, const Insides& insides) {
  std::vector<Index> seen;
  for (Index row = 0; row < batch_->rows(); ++row) {
    for (const Index other : batch_->contexts[row]) seen.push_back(row * batch_->rows() + other);
  }
  seen_ = to_tensor(seen, device_);
  insides_ = insides;
  forward(gates, nullptr);
  insides_ = {};
}

Tensor BatchedEngine::forward(const Gates& gates, const Circuit* wanted) {
  gates_ = to_tensor(gates, device_);
  is_recording_ = wanted != nullptr;
  d_inputs_.assign(graph_.destinations(), {});
  nodes_.clear();
  for (Index layer = 0; layer < architecture_.layers; ++layer) {
    const Index mlp_input = graph_.mlp_destination(layer);
    write(graph_.head_source(layer, 0),
          attention(layer, read({graph_.head_destination(layer, HeadInput::q, 0), mlp_input})));
    write(graph_.mlp_source(layer), mlp(layer, read({mlp_input, mlp_input + 1})));
  }
  const Tensor final_states = read({graph_.logits(), graph_.logits() + 1})[0].narrow(0, 0, batch_->final_rows);
  if (is_recording_) nodes_.back().outputs = final_states;
  return final_states.detach();
}

std::vector<float> BatchedEngine::backward(const Tensor& d_final, const Tensor& differences) {
  const Tensor gradient = at::zeros_like(gates_);
  const Tensor d_sources = at::zeros_like(sources_);
  const Tensor factors = differences.defined() ? differences : sources_;
  for (bool is_last = true; !nodes_.empty(); nodes_.pop_back(), is_last = false) {
    const Node& node = nodes_.back();
    node.outputs.backward(is_last ? d_final : d_sources.narrow(0, node.first_source, node.outputs.size(0)));
    const Tensor d_inputs = node.inputs.grad().flatten(1);
    std::ranges::copy(node.inputs.grad().unbind(), d_inputs_.begin() + node.destinations.begin);
    const Tensor gates = edges_into(gates_, node.destinations);
    edges_into(gradient, node.destinations).copy_(d_inputs.mm(factors.narrow(0, 0, gates.size(1)).flatten(1).t()));
    d_sources.narrow(0, 0, gates.size(1)).flatten(1).addmm_(gates.t(), d_inputs);
  }
  return to_vector<float>(gradient);
}

}  // namespace

std::unique_ptr<Engine> make_batched_engine(const Checkpoint& checkpoint, const EdgeGraph& graph,
                                            const Device& device) {
  return std::make_unique<BatchedEngine>(checkpoint, graph, device);
}

}  // namespace mechgraph

#include <ATen/ops/cat.h>

#include <limits>

#include "circuits/masked/activation.hpp"
#include "circuits/masked/engine.hpp"
#include "circuits/masked/folded.hpp"
#include "model/norm.hpp"
#include "model/rotary.hpp"

namespace mechgraph {
namespace {

class BatchedEngine : public Engine {
 public:
  BatchedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device);

  void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) override;
  Tensor forward(const Gates& gates, bool complete) override;
  Tensor differences() override { return at::cat(differences_).detach(); }
  std::vector<float> backward(const Tensor& d_final, const Tensor& differences) override;

 private:
  /// Destinations that read the same sources, and their summed inputs [destinations, rows, d_model].
  struct Group {
    Range destinations;
    Tensor inputs;
  };

  /// The normalised inputs of a group.
  Tensor read(Range destinations);
  /// Adds the next sources.
  void write(const Tensor& outputs);
  Tensor attention(const FoldedBlock& block, const Tensor& inputs) const;
  Tensor mlp(const FoldedBlock& block, const Tensor& input) const;

  Architecture architecture_;
  EdgeGraph graph_;
  Device device_;
  std::vector<FoldedBlock> blocks_;

  Index final_rows_ = 0;
  Tensor embedding_, replacement_, positions_;
  /// [rows, rows]: 0 where a row attends to another, and -infinity elsewhere.
  Tensor attention_bias_;
  Tensor gates_, final_;
  std::vector<Tensor> differences_;
  Index sources_written_ = 0;
  std::vector<Group> groups_;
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
  final_rows_ = batch.final_rows;
  embedding_ = embedding;
  replacement_ = replacement;
  positions_ = to_tensor(batch.positions, device_);
  std::vector<float> bias(batch.rows() * batch.rows(), -std::numeric_limits<float>::infinity());
  for (Index row = 0; row < batch.rows(); ++row) {
    for (const Index other : batch.contexts[row]) bias[row * batch.rows() + other] = 0;
  }
  attention_bias_ = to_tensor(bias, device_).view({batch.rows(), batch.rows()});
}

Tensor BatchedEngine::read(Range destinations) {
  const Range edges = graph_.edges_into(destinations.begin);
  const Tensor gates =
      gates_.narrow(0, edges.begin, destinations.size() * edges.size()).view({destinations.size(), -1});
  Tensor inputs = gates.mm(at::cat(differences_).flatten(1)).unflatten(1, embedding_.sizes());
  if (replacement_.defined()) inputs = inputs.add(replacement_.narrow(0, 0, edges.size()).sum(0));
  if (inputs.requires_grad()) inputs.retain_grad();
  groups_.push_back({destinations, inputs});
  return rms_normalized(inputs, architecture_.norm_epsilon);
}

void BatchedEngine::write(const Tensor& outputs) {
  const Index count = outputs.size(0);
  differences_.push_back(replacement_.defined() ? outputs.sub(replacement_.narrow(0, sources_written_, count))
                                                : outputs);
  sources_written_ += count;
}

Tensor BatchedEngine::attention(const FoldedBlock& block, const Tensor& inputs) const {
  std::vector<Tensor> qkv = product(inputs, block.qkv.weight).add(block.qkv.bias.unsqueeze(1)).chunk(3);
  for (Index i = 0; architecture_.qk_norm && i < 2; ++i) {
    qkv[i] = rms_normalized(qkv[i], architecture_.norm_epsilon).mul(block.qk_gains[i]);
  }
  const Rotary rotary(architecture_, positions_);
  const auto rotated = [&](const Tensor& x) { return rotary.rotated(x.transpose(0, 1)).transpose(0, 1); };
  const Tensor weights = attention_bias_.baddbmm(rotated(qkv[0]), rotated(qkv[1]).mT()).softmax(-1);
  return product(weights.bmm(qkv[2]), block.out.weight).add(block.out.bias);
}

Tensor BatchedEngine::mlp(const FoldedBlock& block, const Tensor& input) const {
  const Tensor hidden = product(input, block.mlp_in.weight).add(block.mlp_in.bias);
  return product(activated(hidden, architecture_), block.mlp_out.weight).add(block.mlp_out.bias);
}

Tensor BatchedEngine::forward(const Gates& gates, bool complete) {
  gates_ = to_tensor(gates, device_).requires_grad_(complete);
  differences_.clear();
  groups_.clear();
  sources_written_ = 0;
  write(embedding_.unsqueeze(0));
  for (Index layer = 0; layer < architecture_.layers; ++layer) {
    const Range mlp_input{graph_.mlp_destination(layer), graph_.mlp_destination(layer) + 1};
    const Tensor early = architecture_.parallel_mlp ? read(mlp_input) : Tensor();
    write(attention(blocks_[layer], read({graph_.head_destination(layer, HeadInput::q, 0), mlp_input.begin})));
    write(mlp(blocks_[layer], early.defined() ? early : read(mlp_input)));
  }
  final_ = read({graph_.logits(), graph_.logits() + 1})[0].narrow(0, 0, final_rows_);
  return final_.detach();
}

std::vector<float> BatchedEngine::backward(const Tensor& d_final, const Tensor& differences) {
  final_.backward(d_final);
  const Tensor gradient = gates_.grad();
  for (const Group& group : differences.defined() ? groups_ : std::vector<Group>()) {
    const Range edges = graph_.edges_into(group.destinations.begin);
    const Tensor block = group.inputs.grad().flatten(1).mm(differences.narrow(0, 0, edges.size()).flatten(1).t());
    gradient.narrow(0, edges.begin, block.numel()).copy_(block.flatten());
  }
  return to_vector<float>(gradient);
}

}  // namespace

std::unique_ptr<Engine> make_batched_engine(const Checkpoint& checkpoint, const EdgeGraph& graph,
                                            const Device& device) {
  return std::make_unique<BatchedEngine>(checkpoint, graph, device);
}

}  // namespace mechgraph

#pragma once

#include <memory>

#include "engine/edge_graph/circuit.hpp"
#include "engine/model/weights.hpp"
#include "engine/prompts/batch.hpp"

namespace mechgraph {

/// What the nodes compute before they write to the stream, in fp32.
struct Insides {
  /// [layers, rows, heads, d_head]: `hook_z` less the values' biases, which `FoldedBlock` moves.
  Tensor heads;
  /// [layers, rows, d_mlp]
  Tensor hidden;
  /// [layers, heads, all of the batch's contexts]
  Tensor patterns;
};

/// The masked model from the embedding to the last layer norm, for one batch at a time.
///
/// With o a source's output and r its replacement, a destination's input is the sum over its sources of
/// r + gate x (o - r). Tensors of sources are [sources, rows, d_model]. Rows that can reach neither the logits nor a
/// wanted gradient need not be computed.
class Engine {
 public:
  virtual ~Engine() = default;

  /// `embedding` [rows, d_model] is centred. `replacement` is undefined for zeros, and may have one row for all. The
  /// batch and the tensors must stay as they are until the next call.
  virtual void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) = 0;

  /// The normalised input of the logits, [final rows, d_model] in fp32. `wanted` has the edges that need a gradient,
  /// and must last until `backward`. It is null if no backward pass follows.
  virtual Tensor forward(const Gates& gates, const Circuit* wanted) = 0;
  /// A forward pass that fills `insides`, straight after `load`. All rows of the batch must be final ones.
  virtual void look_inside(const Gates& gates, const Insides& insides) = 0;
  /// A copy of o - r, with zeros in the rows that were not computed.
  virtual Tensor differences() = 0;
  /// The gradient of the wanted gates, from that of the result of `forward`; the other entries mean nothing. If
  /// `differences` is defined it stands for o - r in the last product, as EAP-IG needs.
  virtual std::vector<float> backward(const Tensor& d_final, const Tensor& differences) = 0;
  /// After `backward`: the gradient of a destination's summed input, on its first so many rows. On the others it is 0.
  virtual Tensor input_gradient(Index destination) const = 0;
};

/// Through oneDNN and kernels of our own, with the backward pass written out. It computes only what has changed since
/// the last pass on the same batch, and can reach the logits. It does not normalise queries and keys.
std::unique_ptr<Engine> make_tuned_engine(const Checkpoint& checkpoint, const EdgeGraph& graph, const Device& device);

/// Through libtorch's batched products and autograd, on any device.
std::unique_ptr<Engine> make_batched_engine(const Checkpoint& checkpoint, const EdgeGraph& graph, const Device& device);

}  // namespace mechgraph

#pragma once

#include <memory>

#include "engine/edge_graph/circuit.hpp"
#include "engine/layers/checkpoint.hpp"
#include "engine/prompts/batch.hpp"

// Blocks of other kinds, each built as the model builds its one stream:
// - With a norm over all queries or keys, as in OLMo, each head divides by the length that all heads would get from its
//   own input.
// - The router, the experts and any dense MLP beside them are one node, and the router's choice follows that node's
//   input.
// - Where a block borrows another's keys and values, as in Gemma 4 E2B, each head has a copy of those weights. Its <k>
//   and <v> read the stream as the earlier block does, so edges from later sources into them do nothing.

namespace mechgraph {

/// What a dictionary or a drawing sees of the nodes, in fp32.
struct NodeValues {
  /// By layer, [rows, heads, d_head]: `hook_z` less the values' biases, which `FoldedAttention` moves.
  std::vector<Tensor> heads;
  /// [layers, rows, d_model], not centred: what the MLPs add, and the embeddings for each block where there are any.
  Tensor mlp_outputs, embedding_outputs;
  /// [layers, heads, all of the batch's contexts]
  Tensor patterns;
};

/// Where blocks have an embedding of their own for each token, those belong to the source `input`, and the edge from it
/// to a block's MLP carries that block's. So the input is wider than the stream. Tensors of sources hold the rest of
/// it, padded with zeros, in this many more entries after those of the sources.
inline Index extra_input_entries(const Architecture& model) {
  return ceil_div(model.layers() * model.layer_embedding_width(), model.d_model);
}

/// The input [rows, (1 + extra entries) x d_model] in a tensor of sources.
Tensor input_in(const Tensor& sources, const EdgeGraph& graph);

/// Whether each destination reads just the sum of all earlier sources. If it is not, each destination normalises its
/// own sum of a layer's heads, and scales what came before the end of a block, as the model does for the one stream.
bool adds_sources_plainly(const Architecture& model);

/// The masked model from the embedding to the last layer norm, for one batch at a time.
///
/// With o a source's output and r its replacement, a destination's input is the sum over its sources of
/// r + gate x (o - r). Tensors of sources are [sources, rows, d_model]. Rows that can reach neither the logits nor a
/// wanted gradient need not be computed.
class Engine {
 public:
  virtual ~Engine() = default;

  /// The model with all edges on. `embedding` is the input, centred. The engine must be loaded again afterwards.
  struct Whole {
    /// As `forward` gives them.
    Tensor states;
    /// With `records`: the sources' outputs, [rows, recorded_floats], in a form that only `load` reads.
    Tensor record;
  };
  virtual Whole run_whole(const Batch& batch, const Tensor& embedding, bool records) = 0;

  /// `replacement` is undefined for zeros, a tensor of sources with one row for all, or a record of `run_whole`. The
  /// batch and the tensors must stay as they are until the next call.
  virtual void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) = 0;

  /// The normalised input of the logits, [final rows, d_model] in fp32. `wanted` has the edges that need a gradient,
  /// and must last until `backward`. It is null if no backward pass follows.
  virtual Tensor forward(const Gates& gates, const Circuit* wanted) = 0;
  /// A forward pass that fills `values`, straight after `load`. All rows of the batch must be final ones.
  virtual void look_inside(const Gates& gates, const NodeValues& values) = 0;
  /// A copy of o - r, with zeros in the rows that were not computed.
  virtual Tensor differences() = 0;
  /// The gradient of the wanted gates, from that of the result of `forward`; the other entries mean nothing. If
  /// `differences` is defined it stands for o - r in the last product, as EAP-IG needs.
  virtual std::vector<float> backward(const Tensor& d_final, const Tensor& differences) = 0;
  /// After `backward`: the gradient of what an edge carries, on the batch's first rows. On the others it is 0. Where
  /// sources add plainly, it is the same for all of them.
  virtual Tensor input_gradient(Index destination, Index source) const = 0;
};

/// Through oneDNN and kernels of our own, with the backward pass written out. It computes only what has changed since
/// the last pass on the same batch, and can reach the logits.
std::unique_ptr<Engine> make_tuned_engine(const Checkpoint& checkpoint, const EdgeGraph& graph, const Device& device);
/// It needs a CPU, and blocks that are all alike and have nothing but plain attention and a dense MLP after their
/// norms.
bool suits_tuned_engine(const Architecture& model, const Device& device);

/// The width of a record of `Engine::run_whole`. The tuned engine keeps a head's output before its projection.
Index recorded_floats(const Architecture& model, const Device& device);

/// For any model that has edges, on any device: the heads through libtorch's batched products and autograd, and each
/// MLP through its own layer.
std::unique_ptr<Engine> make_batched_engine(const Checkpoint& checkpoint, const EdgeGraph& graph, const Device& device);

}  // namespace mechgraph

#pragma once

#include <list>
#include <map>

#include "engine/compute/cached_attention.hpp"
#include "engine/compute/taped_attention.hpp"
#include "engine/layers/rotary.hpp"
#include "engine/layers/taps.hpp"

namespace mechgraph {

// Layers hold only weights. All that a pass changes is here.

/// Scratch memory, which any number of passes can use one after another.
struct Workspace {
  explicit Workspace(const Device& on)
      : device(on),
        output(on, at::kFloat),
        projected(on, at::kFloat),
        heads(on, operand_type(on)),
        hidden(on, operand_type(on)) {}

  Device device;
  /// What a layer adds to the stream, and a mixer's projections of its input.
  Buffer output, projected;
  /// The outputs of a mixer's heads, and an MLP's hidden layer. Attention in bf16 keeps its projections in `hidden`.
  Buffer heads, hidden;
};

/// What a pass treats as constant.
struct Frozen {
  /// The patterns. Values still pass a gradient.
  bool attention = false;
  /// What each norm divides by, but for those inside an MLP. Centring still passes a gradient.
  bool norms = false;
  /// The outputs of the MLPs, and of the embeddings for each block.
  bool mlps = false;
};

/// What the mixers remember of some sequences, so that these can be continued. It starts empty.
struct Cache {
  /// The tokens that each sequence has so far.
  std::vector<Index> lengths;
  /// By layer: attention's keys and values, or a DeltaNet's states and its last inputs.
  std::map<Index, std::vector<Tensor>> layers;
};

/// A value for each key, made when the key is first met. There are only a few.
template <typename Key, typename Value>
class MadeOnce {
 public:
  template <typename Make>
  const Value& get(const Key& key, const Make& make) {
    const auto found = std::ranges::find(made_, key, &std::pair<Key, Value>::first);
    return (found == made_.end() ? made_.emplace_back(key, make()) : *found).second;
  }

 private:
  std::list<std::pair<Key, Value>> made_;
};

/// One forward pass, as its layers see it.
struct ForwardState {
  Workspace* workspace;
  PendingTaps taps;
  /// Sequence s is the tokens [offsets[s], offsets[s + 1]).
  std::vector<Index> offsets;
  /// Empty, or how many of each sequence's first tokens have no rows, since an earlier tape has them.
  std::vector<Index> skipped;
  /// Each row's position in its sequence.
  Tensor positions;
  Frozen frozen;
  /// Null unless the sequences continue those of a cache.
  Cache* cache = nullptr;
  /// Optional: the only rows of the last block's output that are read.
  Tensor read_rows;

  /// [rows, layers, width], where blocks have a `layer_embedding`.
  Tensor layer_embeddings;
  /// By the layer that lends them: keys and values, [rows, 2 kv_heads, d_head].
  std::map<Index, Tensor> lent;

  // Blocks of one shape share these.
  MadeOnce<RotarySpec, Rotary> rotaries;
  MadeOnce<AttentionShape, FusedAttention> fused;
  MadeOnce<AttentionShape, TapedAttention> taped;
  MadeOnce<AttentionShape, CachedAttention> cached;
};

/// One backward pass. An undefined gradient is one of zeros, which takes no work. No layer changes the gradient that it
/// is given, since the branches of a block share theirs.
struct BackwardState {
  PendingTaps taps;
  Frozen frozen;
  /// Gives a gradient of zeros for a hook.
  std::function<Tensor(Hook)> zeros;
  /// By the layer that lends them: the gradient that later blocks give its keys and values.
  std::map<Index, Tensor> lent;

  /// What the taps make of a gradient. After the last tap it is undefined, which ends the work.
  Tensor tapped(Hook hook, Tensor gradient) {
    if (taps.want(hook)) {
      gradient = gradient.defined() ? gradient.clone() : zeros(hook);
      taps.visit(hook, gradient);
    }
    return taps.are_done() ? Tensor() : gradient;
  }
};

inline Tensor sum_of_gradients(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  return b.defined() ? a.add(b) : a;
}

}  // namespace mechgraph

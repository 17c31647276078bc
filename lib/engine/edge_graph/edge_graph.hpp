#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// What decides a model's edges. `d_model` does not, but circuit files record it.
struct GraphShape {
  Index layers = 0;
  Index heads = 0;
  /// The MLP does not read its own layer's heads.
  bool parallel_mlp = false;
  Index d_model = 0;

  bool operator==(const GraphShape&) const = default;
  std::string description() const;
};

inline constexpr GraphShape gpt2_small_shape{.layers = 12, .heads = 12, .d_model = 768};

/// Such as "a3.h5". The place after a layer's last head is its MLP, "m3".
std::string node_name_in_layer(Index layer, Index place, Index heads);

/// The inputs of a head, in the order of their destinations.
enum class HeadInput { q, k, v };

/// A transformer's residual stream unrolled, numbered and named as in EAP-IG. Sources are the input, then each layer's
/// heads and MLP. Destinations are each layer's q, k and v inputs of the heads and its MLP, then the logits. A
/// destination reads a prefix of the sources, and its edges have consecutive numbers.
class EdgeGraph {
 public:
  /// GPT-2 XL has 2.2 million.
  static constexpr Index max_edges = Index{1} << 24;

  explicit EdgeGraph(const GraphShape& shape);

  const GraphShape& shape() const { return shape_; }
  Index sources() const { return 1 + shape_.layers * (shape_.heads + 1); }
  Index destinations() const { return logits() + 1; }
  Index edges() const { return offsets_.back(); }

  Index head_source(Index layer, Index head) const { return 1 + layer * (shape_.heads + 1) + head; }
  Index mlp_source(Index layer) const { return head_source(layer, shape_.heads); }
  Index head_destination(Index layer, HeadInput input, Index head) const {
    return layer * (3 * shape_.heads + 1) + static_cast<Index>(input) * shape_.heads + head;
  }
  Index mlp_destination(Index layer) const { return head_destination(layer, HeadInput::v, shape_.heads); }
  Index logits() const { return head_destination(shape_.layers, HeadInput::q, 0); }

  /// The edge from source s is `edges_into(destination).begin + s`.
  Range edges_into(Index destination) const { return {offsets_[destination], offsets_[destination + 1]}; }
  Index destination_of(Index edge) const;
  Index source_of(Index edge) const { return edge - offsets_[destination_of(edge)]; }
  /// For the logits, this is the number of layers.
  Index layer_of_destination(Index destination) const { return destination / (3 * shape_.heads + 1); }
  bool is_key_or_value(Index destination) const {
    const Index place = destination % (3 * shape_.heads + 1);
    return place >= shape_.heads && place < 3 * shape_.heads;
  }
  /// The head or MLP that has this input, as a source. `sources()` stands for the logits.
  Index node_of(Index destination) const;

  /// "input", "a3.h5", "m3", or "logits" for `sources()`.
  std::string node_name(Index node) const;
  /// Such as "m0->a10.h7<v>".
  std::string edge_name(Index edge) const;
  /// The edge with this name, in any letter case and with any spaces.
  std::optional<Index> find_edge(std::string_view name) const;

 private:
  std::string destination_name(Index destination) const;

  GraphShape shape_;
  std::vector<Index> offsets_{0};
  std::unordered_map<std::string, Index> source_numbers_, destination_numbers_;
};

}  // namespace mechgraph

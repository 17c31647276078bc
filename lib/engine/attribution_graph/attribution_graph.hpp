#pragma once

#include <algorithm>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

struct GraphNode {
  enum class Kind : std::int32_t { feature, error, token, logit };

  Kind kind;
  /// -1 for a token, and one past the last layer for a logit.
  std::int32_t layer;
  std::int32_t position;
  /// The id of a feature or a token. -1 for an error.
  std::int32_t index;
  /// A feature's activation, or a logit's probability. 1 for the others.
  float value;
  /// For a difference of two logits, the token whose logit is subtracted. Else -1.
  std::int32_t minus = -1;

  bool operator==(const GraphNode&) const = default;
};

/// What a source adds to a feature's pre-activation, or to a logit less the mean logit.
struct InEdge {
  std::int32_t source;
  float weight;

  bool operator==(const InEdge&) const = default;
};

/// The edges into one node, by rising source.
using EdgeRow = std::vector<InEdge>;

/// How a model came to its prediction after one prompt. An edge leads to a higher layer, and to no earlier position.
struct AttributionGraph {
  /// `features` are ordered by layer, position and id, and `logits` by falling probability. No row has edges yet.
  AttributionGraph(Index layer_count, const std::vector<TokenId>& tokens, std::vector<GraphNode> features,
                   const std::vector<GraphNode>& logits);

  Index size() const { return std::ssize(nodes); }
  Range nodes_of(GraphNode::Kind kind) const;
  Index error_at(Index layer, Index position) const;
  /// The features of a layer, and for the layer above the last the logits.
  Range targets_in(Index layer) const;
  /// Empty unless that feature is active there.
  Range find_feature(Index layer, Index position, Index feature) const;
  Index edges() const;

  Index layers;
  Index positions;
  /// The features, an error for each layer and position, the tokens, and the logits.
  std::vector<GraphNode> nodes;
  /// For each node, the edges into it.
  std::vector<EdgeRow> rows;
  /// The number of features that were active, but have been counted as errors.
  Index left_out = 0;
};

}  // namespace mechgraph

#pragma once

#include "attribute/pipeline/graph_settings.hpp"
#include "attribute/pipeline/transcoder_set.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// In memory: an edge itself, and as much again for pruning and for the files.
inline constexpr Index bytes_per_edge = 2 * sizeof(InEdge);

/// The cost of attribution graphs, from the features that each token is expected to have. Its arguments must outlive
/// it.
class GraphCost {
 public:
  /// The stages of one prompt that are to be made.
  struct Due {
    bool matrix, groups;
    Index experiments;
  };

  GraphCost(const TranscoderSet& transcoders, const TranscoderPlan& plan, const AttributeSettings& settings,
            const Machine& machine);

  /// Adds the cost of a prompt of `positions` tokens. It warns of a graph that may not fit, which only the model can
  /// tell.
  void add(Index positions, const Due& due, JobCost& cost) const;

 private:
  const Architecture* model_;
  const TranscoderPlan* plan_;
  const AttributeSettings* settings_;
  const Machine* machine_;
  bool is_cross_layer_;
  bool is_l0_known_ = true;
  /// The active features of one token, over all layers.
  Index active_ = 0;
  double encoder_flop_ = 0;
  /// On the host beside a GPU: the decoders, and the weights that are being read.
  Index host_bytes_;
};

}  // namespace mechgraph

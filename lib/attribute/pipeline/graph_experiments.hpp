#pragma once

#include "attribute/groups/grouped_graph.hpp"
#include "engine/tracing/intervened_pass.hpp"

namespace mechgraph {

/// Tests one prompt's graph on the model.
class GraphExperiments {
 public:
  struct Outcome {
    InterventionOutcome figures;
    /// Of the likeliest next tokens, the few whose logits it lowered most.
    std::vector<TokenId> lowered;
  };

  /// The model and the trace must outlive it.
  GraphExperiments(ReplacementModel& model, const PromptTrace& trace, Frozen frozen);

  /// `graph` is the trace's, with its edges.
  std::vector<Outcome> run(const AttributionGraph& graph, const std::vector<Intervention>& interventions,
                           const Vocabulary& vocabulary) const;
  /// `check_groups`, on the most influential kept features, at most `features` of them.
  std::optional<GroupCheck> check(const GroupedGraph& grouped, Index features) const;

 private:
  /// For each result of the last norm, the change in the logits that have these rows of the unembedding.
  Ragged<float> logit_changes(const Tensor& states, const Tensor& vectors) const;

  ReplacementModel* model_;
  const PromptTrace* trace_;
  Frozen frozen_;
  /// The likeliest next tokens, in falling order.
  std::vector<Index> likely_;
};

}  // namespace mechgraph

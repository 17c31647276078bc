#pragma once

#include "attribution/groups/grouped_graph.hpp"
#include "attribution/replacement/intervened_pass.hpp"

namespace mechgraph {

/// Tests one prompt's graph on the real model.
class GraphExperiments {
 public:
  struct Outcome {
    /// `features`; for each of the graph's logits the `predicted` and the `true` change and the new `probabilities`;
    /// and the likeliest `token` with its `probability`.
    Json json;
    /// Of the likeliest next tokens, the few whose logits it lowered most.
    std::vector<TokenId> lowered;
  };

  /// All must outlive it.
  GraphExperiments(ReplacementModel& model, const PromptTrace& trace, const GroupedGraph& grouped, Frozen frozen);

  std::vector<Outcome> run(const std::vector<Intervention>& interventions, const Vocabulary& vocabulary) const;
  /// `check_groups`, on up to that many of the most influential kept features.
  Json check(Index features) const;

 private:
  /// From results of the last norm, a row for each with the change in these tokens' logits, less that of the mean.
  Ragged<float> logit_changes(const Tensor& states, const std::vector<Index>& tokens) const;

  ReplacementModel* model_;
  const PromptTrace* trace_;
  const GroupedGraph* grouped_;
  Frozen frozen_;
  /// The likeliest next tokens, in falling order.
  std::vector<Index> likely_;
};

}  // namespace mechgraph

#pragma once

#include <array>

#include "base/json.hpp"
#include "circuits/masked/masked_model.hpp"
#include "parallel/communicator.hpp"

namespace mechgraph {

/// Collective. MaskedModel::evaluate, with the prompts spread over the ranks. All get all outcomes.
std::vector<std::vector<Outcome>> evaluate_together(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                    const std::vector<Gates>& gates, bool with_kl);

/// The share of outcomes in which the good logit is strictly above the bad.
double accuracy(const std::vector<Outcome>& outcomes);

/// Wilson's 95% interval for a share of `count` items.
std::array<double, 2> confidence_interval(double share, Index count);

/// Whether so many right of `count` are clearly more than the share `baseline`: by Wilson's interval, or by being all.
bool is_clearly_above(double share, Index count, double baseline);

/// Collective. Zero ablation takes a model far from anything that it has seen, and a mask can exploit that. So each of
/// its circuits is also scored under interchange, on the prompts that have a corrupt one. Null if none has, and under
/// any other ablation.
std::vector<Json> interchange_scores(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                     const std::vector<Circuit>& circuits);

/// Collective. A circuit's scores, beside the accuracy of its complement within `allowed`, of the full model and of the
/// empty one. docs/files.md lists the keys. What the circuit was before its polish is scored in the same passes.
Json assess(const Communicator& comm, MaskedModel& model, Prompts prompts, const Circuit& circuit,
            const Circuit& allowed, const std::optional<Circuit>& unpolished = {});

}  // namespace mechgraph

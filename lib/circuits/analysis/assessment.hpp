#pragma once

#include "circuits/results/circuit_record.hpp"
#include "engine/edges/masked_model.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Collective. MaskedModel::evaluate, with the prompts spread over the ranks. All get all outcomes.
std::vector<std::vector<Outcome>> evaluate_together(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                    const std::vector<Gates>& gates, bool with_kl);

/// The share of outcomes in which the good logit is strictly above the bad.
double accuracy(const std::vector<Outcome>& outcomes);

/// Wilson's 95% interval for a share of `count` items.
AccuracyInterval confidence_interval(double share, Index count);

/// Whether an accuracy of `share` on `count` items is clearly above `baseline`: by Wilson's interval, or by being
/// perfect.
bool is_clearly_above(double share, Index count, double baseline);

/// The accuracy of a model that ignores the prompt, and ranks the tokens by how often each is the good answer of the
/// other prompts. At least a half.
double best_constant_accuracy(Prompts prompts);

/// The accuracy that shows nothing: the empty circuit's or the best constant answer's, whichever is higher. Under
/// interchange a circuit cannot supply a constant, and must undo the corrupt prompt, so there a half takes its place.
double baseline_accuracy(Prompts prompts, Ablation ablation, double empty_accuracy);

/// Collective. Zero ablation takes a model far from anything that it has seen, and a mask can exploit that. So sheaves
/// are also scored under interchange, on the prompts that have a corrupt one, or else under mean ablation if `means`
/// are given. All are unset where neither can be, and under any other ablation than zero.
std::vector<std::optional<ControlScores>> control_scores(const Communicator& comm, MaskedModel& model, Prompts prompts,
                                                         const std::vector<Circuit>& circuits,
                                                         const std::vector<float>& means = {});

/// Collective. A circuit's scores. Its complement is taken within `allowed`. The `unpolished` circuit is scored in the
/// same passes. `means` are as for `control_scores`.
CircuitScores assess(const Communicator& comm, MaskedModel& model, Prompts prompts, const Circuit& circuit,
                     const Circuit& allowed, const std::optional<Circuit>& unpolished = {},
                     const std::vector<float>& means = {});

}  // namespace mechgraph

#pragma once

#include "engine/attribution_graph/intervention.hpp"
#include "engine/tracing/replacement_model.hpp"

namespace mechgraph {

/// Runs the real model on a traced prompt under each intervention, and gives the results of its last norm,
/// [interventions, d_model]. A clamp adds (its value - the feature's value in that pass) x the decoder's rows to the
/// MLPs' outputs. What is `frozen` is as in the trace; a frozen MLP still follows its transcoder's skip.
/// The `watchers` are taps on each batch, whose rows start at the first clamped position.
Tensor intervened_states(ReplacementModel& model, const PromptTrace& trace,
                         const std::vector<Intervention>& interventions, Frozen frozen,
                         const std::vector<Tap>& watchers = {});

}  // namespace mechgraph

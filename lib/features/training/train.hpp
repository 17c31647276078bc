#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "engine/compute/device.hpp"
#include "features/training/settings.hpp"
#include "job/cost/job_cost.hpp"
#include "job/output.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// The model that a training reads. Not collective.
UsedModel trained_model(const TrainSettings& settings, const HubSettings& hub);

/// Refuses what `train_dictionaries` would, but loads no weights and writes nothing. Not collective.
JobCost training_cost(const Destination& out, const Machine& machine, const TrainSettings& settings);

/// Collective. Trains a dictionary for each hook, kind, width and k into a folder that SAELens loads, unless that very
/// dictionary is there already. One that was interrupted resumes. Refuses a result that is useless, once the others of
/// its set are written. The records are the root's.
std::vector<TrainedDictionary> train_dictionaries(const Communicator& comm, const Destination& out,
                                                  const Device& device, const TrainSettings& settings);

}  // namespace mechgraph

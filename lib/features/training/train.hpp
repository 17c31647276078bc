#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "engine/compute/device.hpp"
#include "features/training/settings.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// Collective. Fetches and checks what `train_dictionaries` would. Returns about how many bytes that will write.
double check_training(const Communicator& comm, const Destination& out, const TrainSettings& settings);

/// Collective. Trains a dictionary for each hook into a folder that SAELens loads, unless that very dictionary is
/// there already. One that was interrupted resumes. Refuses a result that is useless, once the others of its set are
/// written. The records are the root's.
std::vector<TrainedDictionary> train_dictionaries(const Communicator& comm, const Destination& out,
                                                  const Device& device, const TrainSettings& settings);

}  // namespace mechgraph

#pragma once

#include "circuits/tasks/task.hpp"
#include "engine/compute/device.hpp"
#include "engine/edges/loss.hpp"
#include "job/ranks/communicator.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// Collective. Why nothing that is found on this task could be the model's way to do it; empty if the task is sound.
/// The model must clearly beat `baseline_accuracy`, and answers that are ids must be likelier than a guess.
///
/// It runs the plain model on up to 400 prompts and then frees it, so call it before other weights are loaded.
std::string task_fault(const Communicator& comm, const Task& task, const PretrainedModel& model, const Device& device,
                       Ablation ablation);

/// Collective. Refuses a task that has a `task_fault`, unless `task.check` is false.
void require_sound_task(const Communicator& comm, const Task& task, const PretrainedModel& model, const Device& device,
                        Ablation ablation);

/// What the model that those two run leaves of the budget. Refuses one that does not fit.
Budget left_by_task_check(const Architecture& model, const Device& device);

}  // namespace mechgraph

#pragma once

#include "circuits/tasks/task.hpp"
#include "effects/results/patching_result.hpp"
#include "engine/effects/patching.hpp"
#include "job/cost/job_cost.hpp"
#include "job/output.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

struct PatchingSettings {
  ComputeSettings compute;
  ModelSettings model;
  TaskSettings task;
  Index prompts = 16;
  std::string direction = "restore";

  Options options();
};

/// `circuit patch`: activation patching of the stream at each layer and position, and of each head and MLP.
class TaskPatching {
 public:
  /// Collective. Fetches and checks the inputs, but loads no weights.
  TaskPatching(const Communicator& comm, Device device, PatchingSettings settings);
  TaskPatching(const TaskPatching&) = delete;
  TaskPatching& operator=(const TaskPatching&) = delete;

  JobPlan plan() const;
  JobCost cost(const Machine& machine) const;
  /// Collective. Writes patching.csv and summary.json.
  PatchingResult run(Output& out);

 private:
  /// The patches of one map, and the prompts that they are averaged over.
  struct Sweep {
    std::string name;
    /// Sorted by length. The model runs on their `corrupt`, so for the direction "corrupt" the versions are swapped.
    std::vector<Prompt> prompts;
    std::vector<PatchSite> sites;
    std::vector<Range> batches;
  };

  Sweep sweep_of(std::string name, Prompts prompts, std::vector<PatchSite> sites) const;
  Index bytes_per_token(Index longest) const;
  /// Collective.
  PatchMap measure(Output& out, const Sweep& sweep, std::vector<std::string> columns);

  Device device_;
  PatchingSettings settings_;
  PretrainedModel pretrained_;
  Tokenizer tokenizer_;
  Task task_;
  std::string fingerprint_;
  /// The prompt that names the positions.
  Prompt example_;
  Sweep stream_, nodes_;
  std::optional<PromptModel> model_;
};

}  // namespace mechgraph

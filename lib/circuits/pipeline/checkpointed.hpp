#pragma once

#include "base/writing.hpp"
#include "engine/edge_search/method.hpp"

namespace mechgraph {

struct CheckpointPlan {
  /// The checkpoint's file. Its name must tell one search from another.
  Target file;
  Index every_steps = 50;
  /// Only the team's first rank reads and writes the file.
  Team team;
};

/// Collective over the method's team. Takes the steps that remain after the checkpoint, if there is one, to the same
/// result as an unbroken run. The last step leaves a checkpoint, which the caller removes once the result is safe.
/// Asked to stop, it saves one and throws Stopped.
Discovery run_checkpointed(Method& method, const CheckpointPlan& plan, const std::string& label);

}  // namespace mechgraph

#pragma once

#include "circuits/methods/method.hpp"

namespace mechgraph {

struct CheckpointPlan {
  /// Its name must tell one search from another.
  Path file;
  Index every_steps = 50;
  /// One rank of a team writes; all read.
  bool writes = true;
};

/// Collective over the method's team. Takes the steps that remain after the checkpoint, if there is one, to the same
/// result as an unbroken run. The caller removes the checkpoint once the result is safe.
Discovery run_checkpointed(Method& method, const CheckpointPlan& plan, const std::string& label);

}  // namespace mechgraph

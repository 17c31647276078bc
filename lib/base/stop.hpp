#pragma once

#include <stdexcept>

namespace mechgraph {

/// The work was stopped on request, with its progress saved: exit code 75. Every rank throws it at the same place.
class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("stopped early, with the progress saved. The same command resumes") {}
};

/// From now on SIGUSR1, SIGINT and SIGTERM only ask the work to stop at its next safe point. A second SIGINT or SIGTERM
/// ends the process at once, which is safe too, but loses what was not saved.
void catch_stop_signals();

/// Whether this rank has had a stop signal. The ranks must agree before they act on it.
bool stop_requested();

/// For a process that answers many calls: SIGUSR1 asks only the present one to stop. Call it before each.
void start_stoppable_call();

}  // namespace mechgraph

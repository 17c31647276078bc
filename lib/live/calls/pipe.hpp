#pragma once

#include "live/calls/live_calls.hpp"

namespace mechgraph {

/// Answers each line of stdin on stdout, until stdin ends: with a line of JSON, and then as many bytes as its `bytes`
/// says. A first line says that it is ready. SIGUSR1 stops the present call. The process ends when its parent does.
void answer_on_pipes(LiveCalls& calls);

}  // namespace mechgraph

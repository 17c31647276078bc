#pragma once

#include "command.hpp"

namespace mechgraph {

// Both replace a command's `--precision auto` by the precision of its folder, or else by the fastest for its device and
// its models. docs/running.md has the rule.

/// Collective. It also tries that precision on the models, and takes fp32 if one does not bear it.
void choose_precision(Command& command, const Job& job);
/// For a dry run on that hardware, which reads no weights and so tries nothing.
void assume_precision(Command& command, const Hardware& hardware);

}  // namespace mechgraph

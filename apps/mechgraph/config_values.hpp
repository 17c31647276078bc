#pragma once

#include "io/ini.hpp"

namespace mechgraph {

/// What a config adds to a command line, with its paths made absolute. Left out are the values that the command line
/// replaces, those that are marked as resolved, and those that describe an input which the command line replaces.
std::vector<Assignment> config_values(const Path& config, const Options& options,
                                      const std::vector<Assignment>& command_line);

}  // namespace mechgraph

#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace mechgraph {

Option config_option(Path& config);

/// Sets the options from the command line and from the file of --config, over which the command line wins.
/// Returns the operands.
std::vector<std::string> parse_arguments(const std::vector<std::string>& arguments, const CommandInfo& command,
                                         const Options& options);

}  // namespace mechgraph

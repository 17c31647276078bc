#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace mechgraph {

std::string program_help(const std::vector<CommandGroup>& groups);
/// `versions` is an object from each component's name to its version.
std::string describe_versions(Json versions);
/// `options` must still have their defaults, which the help shows. The `general` ones are listed last.
std::string command_help(const CommandInfo& command, const Options& options, const Options& general);

}  // namespace mechgraph

#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace mechgraph {

std::string program_help(const std::vector<CommandInfo>& commands);
/// `versions` is by name.
std::string describe_versions(Json versions);
/// `options` still have their defaults.
std::string command_help(const CommandInfo& command, const Options& options);

}  // namespace mechgraph

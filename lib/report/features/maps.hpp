#pragma once

#include <map>

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// A kernel's map for the page, in both layouts and with its clusters and families; and both layouts as figures.
/// The texts are by their files' names. Not collective.
std::map<std::string, std::string> map_view(const RunReader& run, const std::string& kernel);

}  // namespace mechgraph

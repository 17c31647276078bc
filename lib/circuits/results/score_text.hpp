#pragma once

#include <string>

#include "base/json.hpp"

namespace mechgraph {

/// A circuit's scores, with the keys of docs/files.md, in a few lines.
std::string describe_scores(const Json& scores);
/// Such as "89.3 to 96.0".
std::string percent_range(const Json& interval);

// For a table. Each is a dash where `scores` has no such figure.
std::string share_cell(const Json& scores);
std::string interchange_cell(const Json& scores);
/// Such as "621 edges, 96.6%".
std::string unpolished_cell(const Json& scores);

}  // namespace mechgraph

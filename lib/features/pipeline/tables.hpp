#pragma once

#include "features/pipeline/results.hpp"

namespace mechgraph {

/// features.csv: a row for each selected feature.
std::string feature_table(const RunResults& results);
/// families.csv: a row for each family of the main map.
std::string family_table(const RunResults& results);

}  // namespace mechgraph

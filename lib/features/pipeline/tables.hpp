#pragma once

#include "features/pipeline/results.hpp"

namespace mechgraph {

/// features.csv: a row for each selected feature.
void write_feature_table(const Path& path, const RunResults& results);
/// families.csv: a row for each family of the main map.
void write_family_table(const Path& path, const RunResults& results);

}  // namespace mechgraph

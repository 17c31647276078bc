#pragma once

#include "features/pipeline/results.hpp"

namespace mechgraph {

/// features.csv: a row for each selected feature.
void write_feature_table(const Path& path, const RunResults& results);

}  // namespace mechgraph

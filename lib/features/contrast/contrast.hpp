#pragma once

#include "features/contrast/result.hpp"
#include "features/contrast/settings.hpp"

namespace mechgraph {

inline constexpr const char* contrast_file = "contrast.csv";
inline constexpr const char* family_contrast_file = "families.csv";

/// Collective. Contrasts two groups of one run's documents, or two runs. It writes the summary and the tables into
/// `out`, unless that has no folder. The result is the root's.
Contrast contrast_runs(Output& out, const std::vector<Path>& folders, const ContrastSettings& settings);

}  // namespace mechgraph

#pragma once

#include <string>
#include <vector>

#include "features/graphs/graph.hpp"
#include "features/graphs/settings.hpp"
#include "similarity/feature_map.hpp"

namespace mechgraph {

struct KernelSettings {
  std::vector<std::string> types{"wl-binned", "role"};
  Index iterations = 3;
  Index bins = 64;
  bool save = false;
  std::string solver = "auto";

  Options options();
  /// Those that only the Weisfeiler-Lehman kernels read.
  Options wl_options();
};

/// A graph kernel is the cosine of a sparse feature map. All that follows the map is shared.
struct GraphKernel {
  std::string_view name;
  /// For the report.
  std::string_view about;
  /// Depends on this graph alone, so that a pair's value does not depend on which others were selected.
  std::vector<MapEntry> (*map)(const FeatureGraph&, const GraphSettings&, const KernelSettings&);
  bool reads_wl_options;
};

const GraphKernel& find_kernel(std::string_view name);

}  // namespace mechgraph

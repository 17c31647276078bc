#pragma once

#include <memory>
#include <string>
#include <vector>

#include "features/graphs/graph.hpp"
#include "features/graphs/settings.hpp"
#include "features/graphs/vocabulary.hpp"
#include "similarity/kernel.hpp"

namespace mechgraph {

inline constexpr const char* paper_kernel = "wl-binned";
inline constexpr const char* role_kernel = "role";

struct KernelSettings {
  std::vector<std::string> types{paper_kernel, role_kernel};
  Index iterations = 3;
  Index bins = 64;
  double role_power = 0.5;
  bool save = false;
  std::string solver = "auto";

  Options options();
  void check() const;
  /// The options that only the Weisfeiler-Lehman kernels read.
  Options wl_options();
  /// The options that only `role` reads.
  Options role_options();
};

/// A dictionary's decoder: a row for each feature id.
struct Decoder {
  Ragged<float> rows;
  std::string sha256;
};

/// All that a feature map may depend on, beside its graph.
struct KernelInputs {
  GraphSettings graphs;
  KernelSettings settings;
  Index seed = 42;
  /// Null unless a kernel reads the decoder.
  std::shared_ptr<const Decoder> decoder;
};

/// A graph kernel is a sparse feature map and a normalisation. All that follows the map is shared.
struct GraphKernel {
  enum class Reads { graph_only, wl_options, role_options, decoder };

  std::string_view name;
  /// A description of the kernel, for the report.
  std::string_view about;
  /// Depends on this graph alone, so that a pair's value does not depend on which others were selected.
  std::vector<MapEntry> (*map)(const FeatureGraph&, const KernelInputs&);
  /// What a key of the map stands for, in words.
  std::string (*describe)(std::int64_t key, const KernelInputs&, const Vocabulary&);
  Reads reads = Reads::graph_only;
  Normalization normalization = Normalization::cosine;

  /// The lists of a graph that `map` reads.
  GraphLists lists() const {
    return {.edges = name != role_kernel && reads != Reads::decoder, .roles = name == role_kernel};
  }
  FeatureMap map_all(const std::vector<FeatureGraph>& graphs, const KernelInputs& inputs) const;
};

std::vector<std::string> kernel_names();
const GraphKernel& find_kernel(std::string_view name);
/// Of a run's kernels, the one whose families and neighbours are shown: `role`, or without that the first.
std::string main_kernel(const std::vector<std::string>& names);

/// The order in which a run shows them: the main kernel first.
std::vector<std::string> main_kernel_first(std::vector<std::string> names);

}  // namespace mechgraph

#pragma once

#include "compute/device.hpp"
#include "features/studies/subject.hpp"
#include "io/table.hpp"

namespace mechgraph {

/// Collective. Called only when there is text to run the model on.
using DeviceSource = std::function<Device(Precision)>;

/// docs/studies.md describes each.
struct Study {
  std::string name;
  /// Collective. Every rank gets the result. A study that this run cannot have gives only `skipped`, with the reason.
  Json (*compute)(Subject&, const DeviceSource&);
  /// The result as Markdown.
  std::string (*tables)(const Json&);
};

Study baselines_study();
Study grid_study();
Study cutoffs_study();
Study code_study();
Study bootstrap_study();
Study stability_study();

/// `kernels` holds each entry under its kernel's name, and `order` lists those.
inline Json by_kernel(const std::vector<const GraphKernel*>& kernels, const std::vector<Json>& pieces) {
  Json result;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    result["order"].push_back(kernels[k]->name);
    result["kernels"][kernels[k]->name] = pieces[k];
  }
  return result;
}

inline Json skipped_for_types() {
  return {{"skipped", "the activations came without a vocabulary.json, so their tokens have no types"}};
}

inline std::string titled(std::string_view title, const Table& table) {
  return fmt::format("{}\n\n{}\n", title, format_table(table));
}

}  // namespace mechgraph

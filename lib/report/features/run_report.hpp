#pragma once

#include "features/results/explanations.hpp"
#include "job/output.hpp"

namespace mechgraph {

struct RunReportSettings {
  ExplanationSettings explanations;
  std::vector<Path> comparisons;
  /// Whether it shows the corpus's contexts, words and labels. Unset means as in the report that is there, or else yes.
  std::optional<bool> has_text;

  Options options();
  /// Whether the settings name a file or an id, which can fit only one run.
  bool is_given() const { return explanations.is_given() || !comparisons.empty(); }
};

/// Whether the report in the folder `report` was written without text.
bool is_without_text(const Path& report);

/// Collective. Draws the report of a finished run from its files: into its report/ if `out` is the run's folder, and
/// else into `out` itself. It shows the explanations that it is given, and does not store them. The root gets the
/// page's path.
Path write_run_report(Output& out, const Path& run_folder, const RunReportSettings& settings = {});

}  // namespace mechgraph

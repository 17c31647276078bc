#pragma once

#include "engine/probes/probes.hpp"
#include "features/probes/settings.hpp"
#include "features/results/evaluation_summary.hpp"
#include "load/documents/document.hpp"

// Labels count the same in any letter case, and 1.0 is 1. Rows without a label, or with NaN or n/a, are left out, and
// so are the few rows with labels that hardly occur. If fewer than 20 new test texts of a class would remain, a file's
// copies are removed before the draw.

namespace mechgraph {

/// One label of a file against its others.
struct ProbeTask : ProbedTask {
  /// Places among the file's `texts`.
  ProbeRows rows;
  /// For each of `rows.test`.
  std::vector<bool> is_positive, is_copy;
};

struct LabelledFile {
  /// Each text once, and only those that a task uses.
  std::vector<CorpusDocument> texts;
  std::vector<ProbeTask> tasks;
};

struct LabelledFiles {
  /// `options` are those of the model's corpus. Refuses a damaged file, and files that give no task at all.
  LabelledFiles(const ProbeSettings& settings, const DocumentOptions& options, Index seed);

  std::vector<LabelledFile> files;
  /// Why each other file gives no task, and which rows are left out.
  std::vector<std::string> skipped;
};

}  // namespace mechgraph

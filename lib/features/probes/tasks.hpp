#pragma once

#include "engine/probes/probes.hpp"
#include "features/probes/settings.hpp"
#include "features/results/evaluation_summary.hpp"
#include "load/documents/document.hpp"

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

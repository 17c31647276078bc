#pragma once

#include "base/typed_json.hpp"
#include "base/version.hpp"
#include "io/formats.hpp"
#include "job/document/document.hpp"

namespace mechgraph {

struct UnfinishedTask {
  Index task;
  /// As in `Sweep::Status`.
  std::string state;
  std::string error;
};
MECHGRAPH_JSON(UnfinishedTask, task, state, error)

/// How far the clusters of the tasks `a` and `b` agree, on the `shared` features that both have. NaN if there are none.
struct TaskAgreement {
  Index a, b;
  std::string kernel;
  Index shared;
  double ari, nmi;
};
MECHGRAPH_JSON(TaskAgreement, a, b, kernel, shared, ari, nmi)

/// A sweep's summary.json.
struct SweepSummary {
  Index tasks = 0;
  std::vector<UnfinishedTask> unfinished;
  std::vector<TaskAgreement> pairs;
  /// The path of sweep.csv.
  std::string table;
  std::string format = sweep_format;
  Index version = format_version;

  /// Which tasks are not done, and how many are.
  Document document() const;
};
MECHGRAPH_JSON(SweepSummary, tasks, unfinished, pairs, table, format, version)

/// Rising numbers as ranges, such as "0-3,7".
std::string format_ranges(const std::vector<Index>& numbers);

}  // namespace mechgraph

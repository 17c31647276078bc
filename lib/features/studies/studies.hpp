#pragma once

#include "features/studies/study.hpp"

namespace mechgraph {

struct StudyResults {
  /// Each study's result, by its name.
  Json json = Json::object();
  Document document;
};

/// Refuses an unknown name, and a folder that is no finished run.
void check_studies(const Path& run, const std::vector<std::string>& names);

/// Collective. Runs the named studies, or "all", into the run's studies/NAME.json and NAME.md. One whose file matches
/// is only read, unless `out` is forced. A study that this run cannot have is refused if named, and noted as skipped in
/// "all".
StudyResults run_studies(Output& out, const std::vector<std::string>& names, const StudySettings& settings,
                         const DeviceMaker& device);

}  // namespace mechgraph

#pragma once

#include <map>

#include "report/site/report.hpp"

namespace mechgraph {

/// Tables of features and families, with links into the reports of their runs.
class TermBlocks {
 public:
  /// `summary` is that of the results in `folder`.
  TermBlocks(Report& report, const Path& folder, const Json& summary);

  /// By dictionary, the address of its run's report.
  const std::map<std::string, std::string>& pages() const { return pages_; }
  /// `largest` has the lists `features` and `families`.
  void add(Page& page, const Json& largest, const std::string& whose = "") const;

 private:
  /// The number in the second column leads to the view of that `kind`.
  Json linked(const Table& table, const Json& terms, const char* kind) const;

  std::map<std::string, std::string> pages_;
};

/// The model, the task, the ablation and the prompts of a summary.
void add_setting_facts(Page& page, const Json& summary);

}  // namespace mechgraph

#pragma once

#include <set>

#include "base/json.hpp"

namespace mechgraph {

/// Files of a report that are written together. A list of them is kept, so that writing them again removes those that
/// are no longer needed, and nothing that a user put there.
class ReportFiles {
 public:
  /// `folder` is the report's, and `name` tells this set from its others.
  ReportFiles(Path folder, const std::string& name);

  /// Whether the last writing ended with this fingerprint, and all its files are still there.
  bool are_from(const std::string& fingerprint) const;

  /// Paths are relative to the folder.
  void write(const std::string& file, std::string_view content);
  /// What the page's `load(name)` gives.
  void write_data(const std::string& name, const Json& value);
  void write_data_text(const std::string& name, std::string_view json);
  /// Of data that another rank wrote.
  void adopt_data(const std::string& name) { written_.insert(data_file(name)); }
  /// Until `finish`, the files are from no fingerprint.
  void start();
  void finish(const std::string& fingerprint = {});

 private:
  static std::string data_file(const std::string& name) { return "data/" + name + ".js"; }

  Path folder_, list_;
  std::string fingerprint_;
  std::set<std::string> earlier_, written_;
};

}  // namespace mechgraph

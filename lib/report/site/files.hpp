#pragma once

#include <set>

#include "base/json.hpp"
#include "job/own_files.hpp"

namespace mechgraph {

/// Files of a report that are written together. A list of them is kept, so that writing them again removes those that
/// are no longer needed, and nothing that a user put there.
class ReportFiles {
 public:
  /// `folder` is the report's, as a name within `own`, and may be empty. `name` tells this set from the report's other
  /// sets.
  ReportFiles(OwnFiles& own, Path folder, const std::string& name);

  Path folder() const { return own_->folder() / folder_; }

  /// Whether the last writing ended with this fingerprint, and all its files are still there.
  bool are_from(const std::string& fingerprint) const;

  /// Paths are relative to the folder.
  void write(const std::string& file, std::string_view content);
  /// Writes the value that the page gets from `load(name)`.
  void write_data(const std::string& name, const Json& value);

  /// Where `load(name)` looks, and what it expects there for a JSON text.
  static std::string data_file(const std::string& name) { return "data/" + name + ".js"; }
  static std::string data_script(const std::string& name, std::string_view json);

  /// Lists a file that was written through `OwnFiles::share` as one of this set.
  void adopt(const std::string& file) { written_.insert(file); }

  /// Starts a new writing. Until `finish`, `are_from` is false for every fingerprint.
  void start();
  void finish(const std::string& fingerprint = {});
  /// Removes the set's files and their list.
  void remove_all();
  /// Removes the report's figures and data that are on no set's list, as a job that was killed leaves them.
  void remove_unlisted() const;

 private:
  void remove_unwritten();

  OwnFiles* own_;
  Path folder_, list_;
  std::string fingerprint_;
  std::set<std::string> earlier_, written_;
};

}  // namespace mechgraph

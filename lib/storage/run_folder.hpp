#pragma once

#include <string>
#include <string_view>

#include "base/options.hpp"

namespace mechgraph {

/// Where a command writes.
struct Destination {
  Path folder;
  /// Replace costly results that came from other inputs.
  bool force = false;
};

/// Where a run keeps what. docs/files.md describes each file.
struct RunFolder {
  Path root;

  Path config() const { return root / "config.ini"; }
  Path activations() const { return root / "activations"; }
  Path graphs() const { return root / "graphs.h5"; }
  Path maps() const { return root / "maps"; }
  Path map(const std::string& kernel) const { return maps() / (kernel + ".h5"); }
  Path features() const { return root / "features.csv"; }
  Path families() const { return root / "families.csv"; }
  Path studies() const { return root / "studies"; }
  Path comparisons() const { return root / "comparisons"; }
  Path explanations() const { return root / "explanations.json"; }
  Path summary() const { return root / "summary.json"; }
  Path report() const { return root / "report"; }
  Path report_page() const { return report() / "index.html"; }

  /// The `format` in summary.json, which tells what command wrote the folder. Empty if there is none.
  std::string summary_format() const;
  /// Without `force`, refuses a folder whose summary.json is not of this `format`, or that holds a dictionary: writing
  /// there would replace another command's files.
  void require_no_other_use(const std::string& format, bool force) const;

  // For these the caller holds the folder's lock.
  /// Removes the temporary files of a writer that was killed.
  void tidy() const;
  /// Removes the graphs and all that was made from them.
  void remove_graphs() const;
};

/// What an output depends on: the fingerprint or hashes of its inputs, and the values of its options.
std::string fingerprint_of(std::string_view inputs, const Options& options);

/// Whether `file` is a finished HDF5 output with this fingerprint, so that its stage can be skipped.
bool is_up_to_date(const Path& file, const std::string& format, const std::string& fingerprint);

}  // namespace mechgraph

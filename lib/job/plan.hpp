#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/options.hpp"
#include "base/writing.hpp"

// What a driver declares about its job. `Output` alone acts on it. File names are paths within the job's folder.

namespace mechgraph {

/// What a result depends on: the fingerprint or hashes of its inputs, and the values of its options.
std::string fingerprint_of(std::string_view inputs, const Options& options);

/// Files that take long to make. If they came from other inputs, only --force replaces them.
struct CostlyFiles {
  /// A pattern of file names as in a shell, but * also matches a slash.
  std::string pattern;
  /// This job's files have fingerprints that start with this.
  std::string fingerprint;
  /// Completes "FOLDER holds ...", as in "activations of another corpus".
  std::string if_foreign;
  /// The files and folders that are removed with foreign files, beside the summary and the report.
  std::vector<std::string> dependents;
};

struct JobPlan {
  /// Needed only on the root. The files whose text the results will hold. The results get no wider permissions than
  /// these.
  std::vector<Path> texts;
  /// Needed only on the root. The other files and folders that the job reads, such as dictionaries. No input is ever
  /// replaced.
  std::vector<Path> other_inputs;
  /// The text of config.ini, which is written before the first new result. Empty for a job that has none.
  std::string config;
  std::vector<CostlyFiles> costly;
  /// Files that the job will write late, such as tables. A file of the user's in their way is refused before the work.
  std::vector<std::string> late_files;
};

/// Work that ends in one file. It is done if that file and the stage's other files are there as they were written.
struct Stage {
  /// The stage's name in messages and timings.
  std::string name;
  /// Written last. It stores the fingerprint too, so that a copy without the ledger is recognised.
  std::string file;
  std::string fingerprint;
  /// The files and folders that were made from the old file. They go with it, just before the first new file is
  /// written.
  std::vector<std::string> dependents;
  /// Collective. It gets the target of `file`. Only `Output::ensure` needs it.
  std::function<void(const Target&)> make;
  /// More files with the same fingerprint. Those that are intact outlast a repeat, so that the work can go on from
  /// them.
  std::vector<std::string> parts;
  /// Files for people or for other programs, which may edit them.
  std::vector<std::string> views;
  /// The fingerprint of each file in which unfinished work is saved. They are removed once the stage is done.
  std::map<std::string, std::string> checkpoints;
  /// Whether --force repeats the stage although it is done.
  bool repeats_if_forced = false;
  /// Whether each part continues the one before it, and so is out of date if that one is.
  bool has_ordered_parts = false;
};

}  // namespace mechgraph

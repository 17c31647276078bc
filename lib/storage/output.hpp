#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/options.hpp"
#include "parallel/communicator.hpp"
#include "storage/own_files.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// What a result depends on: the fingerprint or hashes of its inputs, and the values of its options.
std::string fingerprint_of(std::string_view inputs, const Options& options);

/// Work that ends in one file, and is skipped if that is there with this fingerprint.
struct Stage {
  /// For people.
  std::string name;
  std::string file;
  std::string fingerprint;
  /// The files and folders that were made from the old file. They go with it, just before the first new file is
  /// written.
  std::vector<std::string> dependents;
  /// Collective.
  std::function<void(const Target&)> make;
  /// It is made again even if its fingerprint holds. The root's value counts.
  bool is_outdated = false;
};

/// The one owner of a job's folder. The root holds the lock and the ledger, and alone decides what is done.
class Output {
 public:
  /// Touches nothing yet, so that a job can first check its inputs.
  Output(const Communicator& comm, Destination out, std::string format, Locking locking = Locking::at_once)
      : comm_(comm), out_(std::move(out)), format_(std::move(format)), locking_(locking) {}

  const Communicator& comm() const { return comm_; }
  const Destination& destination() const { return out_; }
  const Path& folder() const { return out_.folder; }
  bool is_forced() const { return out_.force; }

  /// Collective. Takes the folder, unless this already has it. The root's `inputs` are the files whose text the results
  /// will hold, or that must outlast them.
  void open(const std::vector<Path>& inputs);

  /// On the root.
  OwnFiles& files() { return files_.value(); }

  /// On any rank, for a writer in which the root's target counts.
  Target target(const std::string& name, const std::string& fingerprint = "");

  /// Collective. Makes those that are not done, in order. All their old files go before the first new one is written.
  /// Returns the seconds that each of those took, by name.
  Json ensure(const std::vector<Stage>& stages);

  /// Collective. As `OwnFiles::share`, for every rank.
  SharedFiles share(const std::map<std::string, std::string>& fingerprints);

  /// On the root. Writes summary.json, which marks the folder as finished.
  void finish(const Json& summary) { files().write(RunFolder::summary_file, format_json(summary)); }

 private:
  Communicator comm_;
  Destination out_;
  std::string format_;
  Locking locking_;
  bool is_open_ = false;
  std::optional<OwnFiles> files_;
};

}  // namespace mechgraph

#pragma once

#include <optional>

#include "base/json.hpp"
#include "io/formats.hpp"
#include "job/folder.hpp"
#include "job/own_files.hpp"
#include "job/plan.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// The job runner, and the one owner of a job's folder. The root holds the lock and the ledger, and alone decides what
/// is done, foreign or outdated. Calls are collective unless they say otherwise, and use the stages that the root
/// passes.
class Output {
 public:
  /// Touches nothing yet, so that a job can first check its inputs. With `Locking::none` it is a preview, on which
  /// `start` and `due` refuse what the job would refuse.
  Output(const Communicator& comm, Destination out, std::string format, Locking locking = Locking::at_once)
      : comm_(comm), out_(std::move(out)), format_(std::move(format)), locking_(locking) {}

  const Communicator& comm() const { return comm_; }
  const Destination& destination() const { return out_; }
  const Path& folder() const { return out_.folder; }
  bool is_preview() const { return locking_ == Locking::none; }

  /// Takes the folder's lock and ledger, unless that is done already. `texts` are as in `JobPlan`.
  void open(const std::vector<Path>& texts);
  /// Opens the folder, and refuses foreign results and files of the user's that are in the plan's way. With --force it
  /// retires them instead. Nothing is removed or written before the job's first new file.
  void start(const JobPlan& plan);

  /// The indices of the stages that are not done. Retires their old files, and all that was made from those.
  std::vector<Index> due(const std::vector<Stage>& stages);
  /// Makes the stages that are due, in order. Returns the seconds that each of those took, by name.
  std::map<std::string, double> ensure(const std::vector<Stage>& stages);
  /// Retires the files that an earlier job made and this one does not. If there are any, their dependents go too.
  void drop(const std::vector<std::string>& names, const std::vector<std::string>& dependents);
  /// For due stages that are dealt to the ranks: lets any rank write their files, and remove their checkpoints.
  SharedFiles share(const std::vector<Stage>& stages);

  /// Not collective. The target of a file, for a writer that uses only the root's target.
  Target target(const std::string& name, const std::string& fingerprint = "");
  /// Whether a part or a checkpoint of a due stage is there to go on from.
  bool has(const std::string& name);

  /// On the root. Writes config.ini, the `tables` by name, and last summary.json, which marks the folder as finished.
  /// A `fingerprint` in the summary is that file's.
  void finish(const Json& summary, const std::map<std::string, std::string>& tables = {});

  /// Only on the root. The folder's files, for writing a report and what the user has added.
  OwnFiles& files() { return files_.value(); }

 private:
  // These five run only on the root.
  void refuse_or_retire(const CostlyFiles& costly);
  bool is_done(const Stage& stage);
  void retire(const Stage& stage);
  void remove_checkpoints(const Stage& stage);
  void write_config();

  Communicator comm_;
  Destination out_;
  std::string format_;
  Locking locking_;
  std::string config_;
  bool is_open_ = false;
  std::optional<OwnFiles> files_;
};

}  // namespace mechgraph

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/options.hpp"
#include "engine/compute/device.hpp"
#include "io/table.hpp"
#include "job/cost/job_cost.hpp"
#include "job/document/document.hpp"
#include "job/output.hpp"
#include "job/ranks/session.hpp"
#include "load/models/pretrained.hpp"
#include "slurm/submission.hpp"

namespace mechgraph {

/// What a command prints to stdout: `document` for people, or `json` with --json. Only the root's result is printed.
struct Result {
  Json json;
  /// In place of a document, for output that other programs read, such as a list of edges.
  std::string text;
  int exit_code = 0;
  Document document;
  /// In place of `json`, `text` and `document`, for output that may not fit in memory. It hands its pieces to `write`.
  std::function<void(bool as_json, const std::function<void(std::string_view)>& write)> stream;

  /// Says where the command's report is.
  void add_report(const Path& page);
};

/// What a running command is given: its ranks, the MPI session and its operands.
struct Job {
  Communicator comm;
  const Session* session;
  /// The arguments that are not options.
  std::vector<std::string> operands;

  /// Sets this rank's threads.
  void use_threads(const ComputeSettings& settings) const;
  /// Collective. Sets the threads, and picks this rank's device with its budget. A GPU is checked against the CPU.
  Device use_device(const ComputeSettings& settings) const;
  /// The nodes and ranks that this job has.
  Hardware hardware() const;
};

/// Where a command is to run: here, or on a cluster.
struct Platform {
  /// For jobs that run a model, and for those that do not.
  Hardware for_models, for_analysis;
  Index max_array_size = 1;
};

/// A command that has been checked: the jobs that would do its work, and their cost.
struct PlannedJob : Submission {
  // As an aggregate, GCC would destroy the base twice when the cost's initialiser throws.
  PlannedJob(Submission submission, JobCost estimate = JobCost(), Json more = Json::object())
      : Submission(std::move(submission)), cost(std::move(estimate)), details(std::move(more)) {}

  JobCost cost;
  /// More keys for the JSON of a dry run.
  Json details;
};

class Command {
 public:
  virtual ~Command() = default;
  /// The command's options, which point into this object.
  virtual Options options() = 0;
  /// Collective.
  virtual Result run(const Job& job) = 0;
  /// Whether it saves its progress when a signal asks it to stop.
  virtual bool resumes() const { return false; }
  /// Whether its `plan` tells a cost, as that of every command that runs a model does. It then takes --dry-run.
  virtual bool has_cost() const { return false; }
  /// On one rank. The models that its dictionaries read, on which `--precision auto` is tried.
  virtual std::vector<UsedModel> models(const HubSettings& /*hub*/) { return {}; }
  /// For --dry-run and `submit`, on one rank. Refuses what `run` would refuse on the platform, as far as that can be
  /// told without the weights' values, and writes nothing. `whole` is this command as one job.
  virtual PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole);
};

/// A command that runs a model.
class ModelCommand : public Command {
 public:
  bool has_cost() const final { return true; }
};

/// A command that only reads a little, and so starts no MPI.
class LocalCommand : public Command {
 public:
  virtual Result run_alone(const std::vector<std::string>& operands) = 0;
  /// Under a launcher, only the root calls `run_alone`.
  Result run(const Job& job) final;
};

struct CommandInfo {
  std::string name;
  /// Such as "DIR", "FILE..." or "RUN [FEATURE]". Empty for a command that takes none.
  std::string operands;
  std::string purpose;
  std::string example;
  std::unique_ptr<Command> (*make)();
  /// Names that an operand may be, beside a path. For completion.
  std::vector<std::string> operand_words;
  /// The few options that most calls need.
  std::vector<std::string> common_options;
};

struct CommandGroup {
  /// What a user wants to do with them.
  std::string goal;
  std::vector<CommandInfo> commands;
};

template <typename Derived>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Derived>();
}

Option force_option(Destination& destination);

/// Options through which `parse_arguments` gives the destination the file of --config and the paths of all inputs.
Options hidden_options(Destination& destination);

/// --out, with `force_option` and `hidden_options`.
Options destination_options(Destination& destination, const std::string& help = "the folder to write");

}  // namespace mechgraph

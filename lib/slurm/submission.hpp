#pragma once

#include "base/typed_json.hpp"
#include "job/own_files.hpp"
#include "slurm/site.hpp"

namespace mechgraph {

struct BatchJob {
  std::string name;
  /// The arguments of mechgraph.
  std::vector<std::string> arguments;
  bool runs_a_model = true;
  /// If not 0 it is an array, and each element gets --sweep.share with its index.
  Index array_size = 0;
  /// Each job waits for the one before it, which must have succeeded unless this is set.
  bool after_any_end = false;
  /// Whether it saves its progress on SIGUSR1, which would kill any other.
  bool resumes = true;
};

/// Jobs whose inputs have been checked and fetched.
struct Submission {
  /// Where they write. The script and the logs go into its slurm/.
  Destination out;
  std::vector<BatchJob> jobs;
  /// The folders that are made are no more readable than these files.
  std::vector<Path> inputs;
  /// Writes what the jobs read, just before they are sent.
  std::function<void()> prepare = [] {};
};

struct SentJob {
  std::string name;
  /// As a shell would take it.
  std::string command;
  /// None in a dry run.
  Nullable<std::string> id;
};
MECHGRAPH_JSON(SentJob, name, command, id)

/// Sends the jobs with sbatch, or with `dry_run` only says how. If one is refused, those before it are cancelled.
std::vector<SentJob> submit(const Site& site, const Submission& submission, bool dry_run);

}  // namespace mechgraph

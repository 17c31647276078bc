#pragma once

#include "base/options.hpp"

namespace mechgraph {

/// What a job asks Slurm for. Whatever is empty is left to the cluster's default.
struct Resources {
  std::string partition;
  std::string account;
  std::string qos;
  Index nodes = 1;
  /// On each node. With GPUs there is a rank for each, and `ranks` does not count.
  Index gpus = 0;
  Index ranks = 1;
  /// For each rank.
  std::optional<Index> cpus;
  /// On each node.
  std::string memory;
  std::string time;
  /// More options for sbatch, as they are.
  std::vector<std::string> sbatch;
  /// Slurm is not told these two. They are for planning: the memory of one GPU, and the speed of one rank.
  std::optional<Index> gpu_memory;
  std::optional<double> tflops;

  Index ranks_on_a_node() const { return gpus > 0 ? gpus : ranks; }

  /// None where the cluster's default holds, or there is no limit.
  std::optional<Index> seconds() const;
  /// A node's memory in bytes. Unset where `memory` does not tell it.
  std::optional<Index> node_bytes() const;
};

/// A cluster, as slurm/site.ini describes it.
struct Site {
  /// For jobs that run a model, and for those that do not.
  Resources model;
  Resources analysis;
  /// Shell lines that run before the program.
  std::vector<std::string> setup;
  /// srun, with the plugin `mpi`, or mpirun.
  std::string launcher = "srun";
  std::string mpi = "pmix";
  Index signal_seconds = 300;
  Index max_requeues = 3;
  Index max_array_size = 1000;
  std::optional<Index> max_running;

  /// How long before its end a job is told to stop: `signal_seconds`, but at most a quarter of its time.
  Index warning_seconds(const Resources& wanted) const;

  static Site read(const Path& file);
};

}  // namespace mechgraph

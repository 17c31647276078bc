#pragma once

#include "engine/compute/device.hpp"

namespace mechgraph {

/// What a job would run on. It need not be here: its device gives sizes and a budget, and must not compute.
struct Machine {
  Device device;
  /// The ranks of all nodes together.
  int ranks = 1;
  /// The threads of each rank.
  int threads = 1;
  /// The host's memory: one rank's share, and the whole node's.
  Budget host, node;
  /// The rate of each rank.
  double flop_per_second = 1;

  bool has_gpu() const { return device.traits().is_accelerator; }
  /// What is held on the device, if `left` is what remains of its budget.
  Index taken_by(const Budget& left) const { return device.budget.bytes - left.bytes; }
};

/// The nodes that a job is planned for. A size that is unset is this node's, or for other nodes no limit.
struct Hardware {
  /// Whether they are like the one that this runs on, unless the job asks for a GPU that this one lacks.
  bool is_here = true;
  Index nodes = 1;
  /// The ranks on each node. With GPUs, each rank has its own.
  Index ranks = 1;
  /// The cores that all ranks of a node share.
  Index cores = 1;
  /// Whether `--device auto` finds a GPU, on other nodes than this.
  bool has_gpus = false;
  std::optional<Index> gpu_memory, node_memory;
  /// The rate of each rank.
  std::optional<double> tflops;

  /// A machine with the device and the budget that a job of these settings would get there.
  Machine machine(const ComputeSettings& settings) const;
  /// A machine around a device that is chosen already, with its budget.
  Machine machine(const ComputeSettings& settings, const Device& device) const;

 private:
  Budget host_share(Index sharers, const Device& device) const;
};

}  // namespace mechgraph

#pragma once

#include "base/types.hpp"

namespace mechgraph {

/// The bytes that this process may yet take: the least of what the node, its cgroups (as of a Slurm job or a container)
/// and its rlimits allow, less what it holds. What other processes hold is not counted.
Index memory_left();

/// The lowest limit of memory on the cgroups that `membership` lists, as /proc/self/cgroup does, or on their parents.
Index cgroup_memory_limit(const Path& membership = "/proc/self/cgroup", const Path& root = "/sys/fs/cgroup");

}  // namespace mechgraph

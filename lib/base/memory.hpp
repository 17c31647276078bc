#pragma once

#include <limits>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace mechgraph {

/// The bytes that this process may yet take: the least of what the node, its cgroups (as of a Slurm job or a container)
/// and its rlimits allow, less what it holds. What other processes hold is not counted.
Index memory_left();

/// Returns the pages of freed small blocks to the system. Large blocks are mapped anew, and so cannot reuse them.
void release_freed_memory();

/// What one rank may hold on its device. It follows the job's limits and never the free memory, because it sets the
/// shapes of batches, and shapes decide rounding.
struct Budget {
  Index bytes = std::numeric_limits<Index>::max();
  /// Where the limit comes from, for messages, such as "the 8.0 GB of --memory".
  std::string origin;

  /// The budget that is left after `held` bytes. If they do not fit, the error calls them `what`.
  Budget less(Index held, std::string_view what) const;
  /// Whether weights that wait for a later call take so much that they must make way for other work.
  bool is_crowded_by(Index held) const { return held > bytes / 10; }
  Budget share(Index parts) const { return {bytes / parts, origin}; }
  /// How many rows fit the budget: `most`, halved until they do. At least 1.
  Index rows(Index bytes_per_row, Index most) const;
};

/// The budget of one of a node's `ranks`: its share of the node's memory or of its cgroups' limit, or what its rlimits
/// leave, less what the program needs for itself.
Budget host_budget(int ranks);

/// Such as "6.4 GB" or "120 MB".
std::string describe_bytes(Index bytes);

/// The lowest limit of memory on the cgroups that `membership` lists, as /proc/self/cgroup does, or on their parents.
Index cgroup_memory_limit(const Path& membership = "/proc/self/cgroup", const Path& root = "/sys/fs/cgroup");

}  // namespace mechgraph

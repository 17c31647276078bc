#include "base/memory.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "base/error.hpp"
#include "base/stated_memory.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

Index limit_of(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, unlimited));
}

Index shared_limit() {
  return std::min(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE), cgroup_memory_limit());
}

/// This process's use of memory, in bytes.
struct Usage {
  Usage() {
    Index unused = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident >> unused >> unused >> unused >> data;
    for (Index* pages : {&mapped, &resident, &data}) *pages *= ::sysconf(_SC_PAGESIZE);
  }
  Index left_by_rlimits() const { return std::min(limit_of(RLIMIT_AS) - mapped, limit_of(RLIMIT_DATA) - data); }

  Index mapped = 0, resident = 0, data = 0;
};

}  // namespace

Index cgroup_memory_limit(const Path& membership, const Path& root) {
  Index least = unlimited;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // "0::/a/b" in version 2 of cgroups, and "4:memory:/a/b" in version 1.
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    for (Path group = Path(fields[2]).relative_path();; group = group.parent_path()) {
      std::string limit;
      std::ifstream(root / fields[1] / group / (fields[1].empty() ? "memory.max" : "memory.limit_in_bytes")) >> limit;
      least = std::min(least, parse_integer(limit).value_or(unlimited));
      if (group.empty()) break;
    }
  }
  return least;
}

Index memory_left() {
  const Usage usage;
  return std::max<Index>(std::min(shared_limit() - usage.resident, usage.left_by_rlimits()), 0);
}

void release_freed_memory() {
  ::malloc_trim(0);
}

Budget Budget::less(Index held, std::string_view what) const {
  if (held <= bytes) return {bytes - held, origin};
  bad_input(
      "there is no room for {}: that takes {}, and {} is left of {}. Give the job more memory, or fewer ranks that "
      "share it",
      what, describe_bytes(held), describe_bytes(bytes), origin);
}

Index Budget::rows(Index bytes_per_row, Index most) const {
  while (most > 1 && most > bytes / bytes_per_row) most = ceil_div(most, 2);
  return most;
}

Budget host_budget(int ranks) {
  // What is mapped differs a little from run to run, and the budget should not.
  constexpr Index step = Index{1} << 26;
  Budget share = node_budget(ranks, shared_limit());
  const Index own = Usage().left_by_rlimits();
  if (own / step * step >= share.bytes) return share;
  return {std::max(own / step * step, step), fmt::format("the {} that ulimit leaves", describe_bytes(own))};
}

std::string describe_bytes(Index bytes) {
  if (bytes >= 1'000'000'000'000) return fmt::format("{:.1f} TB", bytes / 1e12);
  return bytes < 999'500'000 ? fmt::format("{:.3g} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace mechgraph

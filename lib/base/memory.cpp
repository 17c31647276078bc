#include "base/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max();

Index limit_of(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, unlimited));
}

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
  const Index page = ::sysconf(_SC_PAGESIZE);
  Index mapped = 0;
  Index resident = 0;
  Index data = 0;
  Index unused = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> unused >> unused >> unused >> data;
  const Index physical = std::min(::sysconf(_SC_PHYS_PAGES) * page, cgroup_memory_limit());
  return std::max<Index>(
      std::min({physical - resident * page, limit_of(RLIMIT_AS) - mapped * page, limit_of(RLIMIT_DATA) - data * page}),
      0);
}

}  // namespace mechgraph

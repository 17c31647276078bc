#include "job/storage/privacy.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <set>

namespace mechgraph {

namespace fs = std::filesystem;

Permissions withheld_by(const std::vector<Path>& inputs, const Path& folder) {
  std::error_code absent;
  std::set<Path> seen;
  std::optional<gid_t> group;
  for (Path above = fs::weakly_canonical(fs::absolute(folder), absent); seen.insert(above).second;
       above = above.parent_path()) {
    struct stat status{};
    if (!group && ::stat(above.c_str(), &status) == 0)
      group = (status.st_mode & S_ISGID) != 0 ? status.st_gid : ::getegid();
  }
  Permissions withheld = Permissions::none;
  for (const Path& input : inputs) {
    for (Path path = fs::canonical(input, absent); seen.insert(path).second; path = path.parent_path()) {
      struct stat status{};
      if (::stat(path.c_str(), &status) != 0) break;
      const mode_t needed = S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH;
      const bool lets_others = (status.st_mode & needed) != 0;
      const bool lets_its_group = (status.st_mode & (needed << 3)) != 0;
      // To an input of another group, the members of the results' group are others.
      if (!lets_its_group || (status.st_gid != group && !lets_others)) withheld |= Permissions::group_all;
      if (!lets_others) withheld |= Permissions::others_all;
    }
  }
  return withheld;
}

}  // namespace mechgraph

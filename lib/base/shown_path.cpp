#include "base/shown_path.hpp"

#include <vector>

namespace mechgraph {
namespace {

std::vector<Path> typed_paths;

/// Empty if `path` is not within `folder`.
Path part_within(const Path& path, const Path& folder) {
  std::error_code no_path;
  const Path part = std::filesystem::relative(path, std::filesystem::absolute(folder, no_path), no_path);
  return part.empty() || *part.begin() == ".." ? Path() : part;
}

}  // namespace

void remember_typed_path(const Path& typed) {
  typed_paths.push_back(typed);
}

std::string shown_path(const Path& path) {
  if (!path.is_absolute()) return path;
  for (const Path& typed : typed_paths) {
    if (const Path part = part_within(path, typed); !part.empty()) return part == "." ? typed : typed / part;
  }
  const Path part = part_within(path, ".");
  return part.empty() ? path : part;
}

std::string shown_description(std::string_view description) {
  const std::size_t remark = std::min(description.rfind(" ("), description.size());
  return shown_path(description.substr(0, remark)) + std::string(description.substr(remark));
}

}  // namespace mechgraph

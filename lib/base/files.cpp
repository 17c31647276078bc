#include "base/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

namespace fs = std::filesystem;

std::ifstream open_file(const Path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) bad_input("cannot read {}: {}", path.string(), error.message());
  if (fs::is_directory(status)) bad_input("{} is a folder, but a file is needed", path.string());
  if (!fs::is_regular_file(status)) bad_input("{} is a pipe or a device: save its content to a file", path.string());
  std::ifstream stream(path, std::ios::binary);
  if (!stream) bad_input("cannot read {}: {}", path.string(), std::strerror(errno));
  return stream;
}

std::string read_file(const Path& path, Index max_bytes) {
  const Index size = open_file(path).seekg(0, std::ios::end).tellg();
  if (size > max_bytes) bad_input("{} has {} bytes, and the limit for it is {}", path.string(), size, max_bytes);
  return read_file(path, Range{0, size});
}

std::string read_file(const Path& path, Range range) {
  std::string content(range.size(), '\0');
  if (!open_file(path).seekg(range.begin).read(content.data(), range.size())) {
    bad_input("{} ends before byte {}: it was changed while being read", path.string(), range.end);
  }
  return content;
}

bool stays_inside(std::string_view relative) {
  return relative.find('\0') == std::string_view::npos &&
         std::ranges::none_of(split(relative, '/'),
                              [](std::string_view part) { return part.empty() || part == "." || part == ".."; });
}

std::vector<Path> list_files(const Path& folder, std::string_view extension) {
  std::vector<Path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace mechgraph

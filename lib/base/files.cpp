#include "base/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view unfinished_suffix = ".unfinished";

void sync_to_disk(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  // EINVAL: this file system cannot sync a folder.
  const bool synced = descriptor >= 0 && (::fsync(descriptor) == 0 || errno == EINVAL);
  const int cause = errno;
  if (descriptor >= 0) ::close(descriptor);
  if (!synced) fail("cannot write {}: {}", path.string(), std::strerror(cause));
}

}  // namespace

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

void make_folder(const Path& path) {
  if (path.empty()) return;
  std::error_code error;
  fs::create_directories(path, error);
  if (error) bad_input("cannot make the folder {}: {}", path.string(), error.message());
}

AtomicFile::AtomicFile(Path target)
    : target_(std::move(target)),
      temporary_(fmt::format("{}.{:08x}{}", target_.string(), std::random_device{}(), unfinished_suffix)) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::commit() {
  rename_durably(temporary_, target_);
}

void rename_durably(const Path& from, const Path& to) {
  sync_to_disk(from);
  fs::rename(from, to);
  sync_to_disk(fs::absolute(to).parent_path());
}

void write_file(const Path& path, std::string_view content) {
  write_file(path, std::vector{content});
}

void write_file(const Path& path, const std::vector<std::string_view>& pieces) {
  AtomicFile file(path);
  std::ofstream stream(file.temporary(), std::ios::binary);
  for (const std::string_view piece : pieces) stream << piece;
  stream.close();
  if (!stream) fail("cannot write {}: {}", path.string(), std::strerror(errno));
  file.commit();
}

void remove_unfinished_files(const Path& folder) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == unfinished_suffix) fs::remove(entry.path());
  }
}

}  // namespace mechgraph

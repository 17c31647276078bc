#include "base/writing.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/files.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view unfinished_suffix = ".unfinished";

/// The mode of a new file or folder. The system also takes the umask off it.
mode_t mode_without(mode_t mode, Permissions withheld) {
  return mode & ~static_cast<mode_t>(withheld);
}

/// `name` is for the error.
void sync_to_disk(const Path& path, const Path& name) {
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  // EINVAL: this file system cannot sync a folder.
  const bool synced = descriptor >= 0 && (::fsync(descriptor) == 0 || errno == EINVAL);
  const int cause = errno;
  if (descriptor >= 0) ::close(descriptor);
  if (!synced) cannot_write(name, cause);
}

}  // namespace

void cannot_write(const Path& path, int error_number) {
  const std::string message = fmt::format("cannot write {}: {}", path.string(), std::strerror(error_number));
  for (const int of_the_place : {EACCES, EPERM, EROFS, ENOENT, ENOTDIR, EISDIR, EEXIST, ELOOP, ENAMETOOLONG}) {
    if (error_number == of_the_place) throw InputError(message);
  }
  throw std::runtime_error(message);
}

void make_folder(const Path& path, Permissions withheld) {
  std::error_code unknown;
  if (path.empty() || fs::is_directory(path, unknown)) return;
  make_folder(path.parent_path(), withheld);
  if (::mkdir(path.c_str(), mode_without(0777, withheld)) == 0) return;
  const int cause = errno;
  // Another job may just have made the folder.
  if (!fs::is_directory(path, unknown)) cannot_write(path, cause == EEXIST ? ENOTDIR : cause);
}

AtomicFile::AtomicFile(Target target)
    : target_(std::move(target)),
      temporary_(fmt::format("{}.{:08x}{}", target_.path.string(), std::random_device{}(), unfinished_suffix)) {
  make_folder(target_.path.parent_path(), target_.withheld);
  const int descriptor =
      ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_without(0666, target_.withheld));
  if (descriptor < 0) cannot_write(target_.path, errno);
  ::close(descriptor);
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::commit() {
  target_.before_rename(temporary_);
  rename_durably(temporary_, target_.path);
}

void rename_durably(const Path& from, const Path& to) {
  sync_to_disk(from, to);
  if (::rename(from.c_str(), to.c_str()) != 0) cannot_write(to, errno);
  sync_to_disk(fs::absolute(to).parent_path(), to);
}

void write_file(const Target& target, std::string_view content) {
  write_file(target, std::vector{content});
}

void write_file(const Target& target, const std::vector<std::string_view>& pieces) {
  AtomicFile file(target);
  std::ofstream stream(file.temporary(), std::ios::binary);
  for (const std::string_view piece : pieces) stream << piece;
  stream.close();
  if (!stream) cannot_write(target.path, errno);
  file.commit();
}

void append_to_file(const Path& path, std::string_view content) {
  std::ofstream stream(path, std::ios::binary | std::ios::app);
  stream << content;
  stream.close();
  if (!stream) cannot_write(path, errno);
  sync_to_disk(path, path);
}

void remove_file(const Path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) cannot_write(path, errno);
}

bool is_unfinished(const Path& file) {
  const std::string number = file.stem().extension();
  return file.extension() == unfinished_suffix && number.size() == 9 &&
         number.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

}  // namespace mechgraph

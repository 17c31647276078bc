#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

using Permissions = std::filesystem::perms;

/// Throws with the cause of `error_number`. An unwritable place is bad input; any other cause, such as a full disk, is
/// a failure.
[[noreturn]] void cannot_write(const Path& path, int error_number);

/// Makes the folder and its parents. The folders that are new lack the `withheld` permissions.
void make_folder(const Path& path, Permissions withheld = Permissions::none);

/// Where a file goes. A plain path will do; `OwnFiles` gives targets that it guards and records.
struct Target {
  Target(Path file) : path(std::move(file)) {}

  Path path;
  /// Permissions that the file does not get, nor do the folders that are made for it.
  Permissions withheld = Permissions::none;
  /// Called with the finished temporary file, just before it is renamed. It may throw to refuse the file.
  std::function<void(const Path&)> before_rename = [](const Path& /*temporary*/) {};
};

/// A file that is complete or absent: write to `temporary()`, then `commit()`. Without a commit, nothing is left.
class AtomicFile {
 public:
  /// Makes the folder, and the temporary file in it.
  explicit AtomicFile(Target target);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  const Path& temporary() const { return temporary_; }
  void commit();

 private:
  Target target_;
  Path temporary_;
};

/// Syncs `from`, renames it, and syncs the folder.
void rename_durably(const Path& from, const Path& to);

/// Writes the file atomically, through an AtomicFile.
void write_file(const Target& target, std::string_view content);
void write_file(const Target& target, const std::vector<std::string_view>& pieces);

/// Adds to the end of a file that exists, and syncs it.
void append_to_file(const Path& path, std::string_view content);

/// Does nothing if the file does not exist.
void remove_file(const Path& path);

/// Whether the file is named like an AtomicFile's temporary file.
bool is_unfinished(const Path& file);

}  // namespace mechgraph

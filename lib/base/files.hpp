#pragma once

#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Opens a regular file in binary mode, or says why that failed.
std::ifstream open_file(const Path& path);

/// The whole of a file, refused when it is larger than `max_bytes`.
std::string read_file(const Path& path, Index max_bytes = Index{1} << 28);

/// Bytes [range.begin, range.end) of a file.
std::string read_file(const Path& path, Range range);

/// Whether a path from elsewhere, joined to a folder, names something within that.
bool stays_inside(std::string_view relative);

/// The entries of a folder that have this extension, by name. None if there is no such folder.
std::vector<Path> list_files(const Path& folder, std::string_view extension);

/// Makes the folder and its parents; a place that cannot be written is bad input.
void make_folder(const Path& path);

/// A file that is complete or absent: write to `temporary()`, then `commit()`. Without that, nothing is left.
class AtomicFile {
 public:
  explicit AtomicFile(Path target);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  const Path& temporary() const { return temporary_; }
  void commit();

 private:
  Path target_;
  Path temporary_;
};

/// Syncs `from`, renames it, and syncs the folder.
void rename_durably(const Path& from, const Path& to);

/// Atomically, as an AtomicFile.
void write_file(const Path& path, std::string_view content);
void write_file(const Path& path, const std::vector<std::string_view>& pieces);

/// Removes what killed writers left in `folder`. The caller holds its lock.
void remove_unfinished_files(const Path& folder);

}  // namespace mechgraph

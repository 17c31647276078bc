#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/version.hpp"
#include "base/writing.hpp"

// The first line has the folder's `format` and the `version`. Each further line has a `file`, its `fingerprint` and its
// `marks`. Of an HDF5 or safetensors file, the first and the last 64 kB are hashed.

namespace mechgraph {

/// The ledger of a folder of results.
inline constexpr const char* folder_ledger = ".mechgraph";

/// The ledger of a file that a command writes alone lies beside it.
inline std::string ledger_of_file(const Path& file) {
  return "." + file.filename().string() + folder_ledger;
}

/// A file's *mark*: its size and a hash, which tell it from an edited or replaced file. Of arrays, which are large and
/// which nobody edits, only both ends are hashed. `name` gives the kind of file.
std::string mark_of(const Path& file, const Path& name);
std::string mark_of_content(std::string_view content);

/// The files that mechgraph has written in a folder. It is a journal of JSON lines, to which a file is added before it
/// gets its name, so that a job that is killed leaves no file unrecorded.
class Ledger {
 public:
  struct Entry {
    /// The file's `mark_of`. While it is replaced there are two, the new one first. None means that some rank may write
    /// it at any moment.
    std::vector<std::string> marks;
    /// A hash of all that went into the file; may be empty.
    std::string fingerprint;
  };

  /// The ledger starts empty if there is no such file.
  explicit Ledger(Path file);

  /// Adds entries, and writes them to the ledger's file at once.
  void record(const std::map<std::string, Entry>& more, Permissions withheld);

  /// Writes the file anew, with a line for each entry.
  void save(Permissions withheld);

  bool is_stored() const { return is_stored_; }
  bool has_grown() const { return has_grown_; }

  /// The format of the command that owns the folder; may be empty.
  std::string format;
  /// The format version of the release that last wrote the ledger.
  Index version = format_version;
  /// By path within the folder.
  std::map<std::string, Entry> entries;

 private:
  Path file_;
  bool is_stored_;
  bool has_grown_ = false;
};

}  // namespace mechgraph

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/storage/folder_lock.hpp"
#include "job/storage/ledger.hpp"

namespace mechgraph {

/// Where a command writes.
struct Destination {
  Path folder;
  /// Replace costly results that came from other inputs, and files of the user's that are in the way.
  bool force = false;
  /// The file of --config. If that is the folder's own config, edited, the edits are taken up and it is replaced.
  Path config;
  /// The files and folders that the command names as its inputs. A * may stand in them.
  std::vector<Path> inputs;

  /// The same command's destination in another place.
  Destination at(Path other) const { return {std::move(other), force, config, inputs}; }
};

/// The place itself if it exists, or else the nearest above it that does.
Path nearest_folder(const Path& place);
/// Refuses a file or a folder that cannot be written, before the work for it starts. It need not exist.
void require_writable(const Path& place);

enum class Locking {
  none,  ///< for checking a job without running it
  at_once,
  patiently,  ///< for a folder that jobs hold only briefly
};

/// What a rank other than the root needs to write files that `OwnFiles::share` has set aside for it.
struct SharedFiles {
  Path folder;
  Permissions withheld{};
  std::string lock_owner;

  Target target(const Path& name) const;
  void remove(const Path& name) const;
};

/// The files that mechgraph wrote in a folder, on the one rank that writes there. Names are paths within the folder.
///
/// Without `force`, no other file is replaced or removed, nor one of these that has been changed since. An input never
/// is. Results are no more readable than the inputs. Every change first checks that the lock is still this job's.
class OwnFiles {
 public:
  /// Without `force`, refuses a folder of another `format`. An empty one fits any folder.
  OwnFiles(Destination out, const std::string& format, const std::vector<Path>& inputs,
           Locking locking = Locking::at_once, const std::string& ledger = folder_ledger);
  ~OwnFiles();
  OwnFiles(const OwnFiles&) = delete;
  OwnFiles& operator=(const OwnFiles&) = delete;

  const Path& folder() const { return out_.folder; }
  Permissions withheld() const { return withheld_; }

  /// The names of mechgraph's files that exist and are not retired.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const;
  /// The fingerprint that is recorded for a file. Empty if there is none.
  std::string fingerprint(const std::string& name) const;
  /// Whether the file is there as it was written, with the `wanted` fingerprint.
  bool is_current(const std::string& name, const std::string& wanted) const;
  /// Whether a file that people may edit is there, and is to stay as it is. With `force`, an edited one is not.
  bool is_kept(const std::string& name) const { return has(name) && (!out_.force || is_unchanged(name)); }
  /// Whether the file is there, and was last written with this content. It may have been edited since.
  bool was_last_written(const std::string& name, std::string_view content) const;

  /// Refuses a file of the user's that has this name, before the work for it starts.
  void claim(const std::string& name);
  /// As `claim`, but also refuses a file of mechgraph's that has been changed since it was written.
  void require_replaceable(const std::string& name);

  /// Marks a file, or the files in a folder, as out of date. They are removed just before the next file is written, in
  /// the order of these calls. So old and new never mix, and a job that fails before that loses nothing.
  void retire(const std::string& name);
  void remove_retired();
  /// Removes a file at once, but only if it is as it was written.
  void remove(const std::string& name);

  Target target(const std::string& name, const std::string& fingerprint = "");
  /// Does nothing if `content` is what was last written, so the user's notes in a table last as long as its results.
  void write(const std::string& name, std::string_view content);
  /// As `write`, but never leaves an edited file in place. For a file that later commands read.
  void write_exactly(const std::string& name, std::string_view content, const std::string& fingerprint = "");
  void move(const std::string& from, const std::string& to);

  /// Lets any rank write the files of these names, which then have these fingerprints.
  SharedFiles share(const std::map<std::string, std::string>& fingerprints);

 private:
  Path path_of(const std::string& name) const { return out_.folder / name; }
  bool exists(const std::string& name) const;
  bool is_unchanged(const std::string& name) const;
  void require_lock() const;
  /// Refuses a folder that holds another command's results, unless `force` gives it up and it holds no input.
  void take_over(const std::vector<Path>& texts);
  /// Removes the temporary files that killed jobs have left.
  void clear_unfinished() const;
  /// Enters in the ledger the `file` that is about to be renamed to `name`.
  void record(const std::string& name, const Path& file, const std::string& fingerprint);
  /// Records the marks of the shared files, and forgets those that were never written.
  void settle();

  Destination out_;
  Permissions withheld_;
  std::optional<FolderLock> lock_;
  Ledger ledger_;
  /// The input files, by device and inode.
  std::set<std::pair<Index, Index>> inputs_;
  std::vector<std::string> retired_;
  std::set<std::string> is_retired_;
};

/// A single file that a command writes by the rules of `OwnFiles`, with a ledger of its own. So several commands may
/// write such files side by side.
class OwnFile {
 public:
  /// `out.folder` is the file. Refuses one that cannot be replaced.
  OwnFile(const Destination& out, const std::string& format, const std::vector<Path>& inputs);

  Target target() { return files_.target(name_); }
  void remove() { files_.remove(name_); }

 private:
  std::string name_;
  OwnFiles files_;
};

}  // namespace mechgraph

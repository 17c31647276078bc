#include "job/own_files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fnmatch.h>
#include "io/set_file.hpp"
#include "job/folder.hpp"
#include "job/migrate/recognition.hpp"
#include "job/storage/privacy.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

std::pair<Index, Index> identity_of(const Path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

/// Whether the input is the folder, lies within it, or is a set or a pattern of which the folder is a member.
bool overlaps(const Path& input, const Path& folder) {
  const auto resolved = [](const Path& path) { return (fs::weakly_canonical(fs::absolute(path)) / "").string(); };
  const std::string read = resolved(input);
  const std::string written = resolved(folder);
  return read.starts_with(written) || ::fnmatch(read.c_str(), written.c_str(), FNM_PATHNAME) == 0 ||
         (written.starts_with(read) && !format_of_set(input).empty());
}

std::optional<FolderLock> lock_of(const Path& folder, Permissions withheld, Locking locking) {
  if (locking == Locking::none) return std::nullopt;
  return std::make_optional<FolderLock>(folder, withheld,
                                        std::chrono::seconds(locking == Locking::patiently ? 120 : 0));
}

}  // namespace

Path nearest_folder(const Path& place) {
  Path existing = fs::absolute(place);
  for (std::error_code absent; !fs::exists(existing, absent);) existing = existing.parent_path();
  return existing;
}

void require_writable(const Path& place) {
  const Path start = fs::is_directory(place) ? place : fs::absolute(place).parent_path();
  if (::access((nearest_folder(start) / ".").c_str(), W_OK) != 0) cannot_write(place, errno);
}

Target SharedFiles::target(const Path& name) const {
  Target file(folder / name);
  file.withheld = withheld;
  file.before_rename = [*this](const Path& /*temporary*/) { FolderLock::require_held(folder, lock_owner); };
  return file;
}

void SharedFiles::remove(const Path& name) const {
  FolderLock::require_held(folder, lock_owner);
  remove_file(folder / name);
}

OwnFiles::OwnFiles(Destination out, const std::string& format, const std::vector<Path>& inputs, Locking locking,
                   const std::string& ledger)
    : out_(std::move(out)),
      withheld_(withheld_by(inputs, out_.folder)),
      lock_(lock_of(out_.folder, withheld_, locking)),
      ledger_(out_.folder / ledger) {
  for (const Path& input : inputs) inputs_.insert(identity_of(input));
  for (const Path& input : out_.inputs) inputs_.insert(identity_of(input));
  if (ledger == folder_ledger) complete_ledger(ledger_, out_.folder);
  settle();
  // A folder that the user has emptied is free again.
  const bool is_free = ledger_.format.empty() || (ledger_.is_stored() && names().empty());
  if (!format.empty() && !is_free && ledger_.format != format && ledger == folder_ledger) take_over(inputs);
  if (!format.empty()) ledger_.format = format;
  if (lock_) clear_unfinished();
}

void OwnFiles::take_over(const std::vector<Path>& texts) {
  for (const std::vector<Path>& inputs : {out_.inputs, texts}) {
    const auto held = std::ranges::find_if(inputs, [&](const Path& input) { return overlaps(input, out_.folder); });
    if (held == inputs.end()) continue;
    bad_input("{} holds the results of another command, and this command reads {}. Choose another --out",
              out_.folder.string(), held->string());
  }
  if (!out_.force) {
    bad_input("{} holds the results of another command. Choose another --out, or write there with --force",
              out_.folder.string());
  }
  retire(set_file);
  for (const std::string& name : ResultFolder::presentation()) retire(name);
}

void OwnFiles::clear_unfinished() const {
  std::set<Path> known{Path()};
  for (const auto& entry : ledger_.entries) {
    for (Path above = Path(entry.first).parent_path(); known.insert(above).second;) above = above.parent_path();
  }
  // A job may also have been killed at its first file in a new folder, or in a new folder within that.
  const std::function<void(const Path&, int)> clear = [&](const Path& place, int levels) {
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_of(place), absent)) {
      const Path name = place / entry.path().filename();
      if (is_unfinished(name)) remove_file(entry.path());
      if (levels == 0 || entry.is_symlink(absent) || !entry.is_directory(absent) || known.contains(name)) continue;
      if (!fs::exists(entry.path() / folder_ledger, absent) && !fs::exists(entry.path() / ".lock", absent))
        clear(name, levels - 1);
    }
  };
  for (const Path& place : known) clear(place, 2);
}

OwnFiles::~OwnFiles() {
  try {
    if (!ledger_.has_grown()) return;
    require_lock();
    settle();
    ledger_.save(withheld_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the journal says the same, at more length
  }
}

void OwnFiles::settle() {
  // A file that is gone keeps its entry if that can tell it again, since users move results away and back.
  std::erase_if(ledger_.entries, [&](const auto& entry) { return entry.second.marks.empty() && !exists(entry.first); });
  for (auto& [name, entry] : ledger_.entries) {
    if (entry.marks.size() != 1 && is_unchanged(name)) entry.marks = {mark_of(path_of(name), name)};
  }
}

bool OwnFiles::exists(const std::string& name) const {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path_of(name), absent));
}

bool OwnFiles::has(const std::string& name) const {
  return ledger_.entries.contains(name) && !is_retired_.contains(name) && exists(name);
}

std::vector<std::string> OwnFiles::names() const {
  std::vector<std::string> found;
  for (const auto& entry : ledger_.entries) {
    if (has(entry.first)) found.push_back(entry.first);
  }
  return found;
}

std::string OwnFiles::fingerprint(const std::string& name) const {
  return has(name) ? ledger_.entries.at(name).fingerprint : "";
}

bool OwnFiles::is_unchanged(const std::string& name) const {
  const auto entry = ledger_.entries.find(name);
  if (entry == ledger_.entries.end() || !fs::is_regular_file(path_of(name))) return false;
  const std::vector<std::string>& marks = entry->second.marks;
  return marks.empty() || std::ranges::count(marks, mark_of(path_of(name), name)) > 0;
}

bool OwnFiles::is_current(const std::string& name, const std::string& wanted) const {
  return has(name) && fingerprint(name) == wanted && is_unchanged(name);
}

void OwnFiles::claim(const std::string& name) {
  if (!ledger_.entries.contains(name)) require_replaceable(name);
}

void OwnFiles::require_replaceable(const std::string& name) {
  if (!exists(name) || is_retired_.contains(name)) return;
  const Path path = path_of(name);
  if (fs::is_directory(path)) bad_input("{} is a folder, where a file is to be written", path.string());
  if (fs::exists(path) && inputs_.contains(identity_of(path))) {
    bad_input("{} is an input of this command, which would replace it. Choose another --out", path.string());
  }
  const bool is_recorded = ledger_.entries.contains(name);
  if (is_recorded && (is_unchanged(name) || (!out_.config.empty() && identity_of(out_.config) == identity_of(path))))
    return;
  if (!out_.force) {
    bad_input("{} {}, and would be replaced. Move it, choose another --out, or replace it with --force", path.string(),
              is_recorded ? "has been changed since mechgraph wrote it" : "was not written by mechgraph");
  }
  if (is_retired_.insert(name).second) retired_.push_back(name);
}

void OwnFiles::retire(const std::string& name) {
  for (auto entry = ledger_.entries.lower_bound(name); entry != ledger_.entries.end() && entry->first.starts_with(name);
       ++entry) {
    if (entry->first != name && entry->first[name.size()] != '/') continue;
    require_replaceable(entry->first);
    if (is_retired_.insert(entry->first).second) retired_.push_back(entry->first);
  }
}

void OwnFiles::require_lock() const {
  if (lock_) FolderLock::require_held(out_.folder, lock_->owner());
}

void OwnFiles::remove_retired() {
  require_lock();
  for (const std::string& name : std::exchange(retired_, {})) {
    remove_file(path_of(name));
    ledger_.entries.erase(name);
    // Remove the folders that are now empty.
    Path above = Path(name).parent_path();
    while (!above.empty() && ::rmdir(path_of(above).c_str()) == 0) above = above.parent_path();
  }
  is_retired_.clear();
}

void OwnFiles::remove(const std::string& name) {
  if (!is_unchanged(name)) return;
  retire(name);
  remove_retired();
}

void OwnFiles::record(const std::string& name, const Path& file, const std::string& new_fingerprint) {
  require_lock();
  require_replaceable(name);
  // Else a kill just before the rename would leave the old file under the new fingerprint.
  if (fingerprint(name) != new_fingerprint) retire(name);
  remove_retired();
  Ledger::Entry entry{{mark_of(file, name)}, new_fingerprint};
  if (exists(name)) entry.marks.push_back(mark_of(path_of(name), name));
  ledger_.record({{name, entry}}, withheld_);
}

Target OwnFiles::target(const std::string& name, const std::string& new_fingerprint) {
  Target file(path_of(name));
  file.withheld = withheld_;
  file.before_rename = [this, name, new_fingerprint](const Path& temporary) {
    record(name, temporary, new_fingerprint);
  };
  return file;
}

bool OwnFiles::was_last_written(const std::string& name, std::string_view content) const {
  if (!has(name)) return false;
  const std::vector<std::string>& marks = ledger_.entries.at(name).marks;
  return !marks.empty() && marks.front() == mark_of_content(content);
}

void OwnFiles::write(const std::string& name, std::string_view content) {
  if (was_last_written(name, content) && is_kept(name)) {
    remove_retired();
  } else {
    write_file(target(name), content);
  }
}

void OwnFiles::write_exactly(const std::string& name, std::string_view content, const std::string& new_fingerprint) {
  if (was_last_written(name, content) && is_current(name, new_fingerprint)) {
    remove_retired();
  } else {
    write_file(target(name, new_fingerprint), content);
  }
}

void OwnFiles::move(const std::string& from, const std::string& to) {
  record(to, path_of(from), fingerprint(from));
  make_folder(path_of(to).parent_path(), withheld_);
  rename_durably(path_of(from), path_of(to));
  retire(from);
  remove_retired();
}

SharedFiles OwnFiles::share(const std::map<std::string, std::string>& fingerprints) {
  std::map<std::string, Ledger::Entry> entries;
  for (const auto& [name, wanted] : fingerprints) {
    require_replaceable(name);
    if (fingerprint(name) != wanted) retire(name);
    entries[name] = {{}, wanted};
  }
  remove_retired();
  ledger_.record(entries, withheld_);
  return {out_.folder, withheld_, lock_.value().owner()};
}

OwnFile::OwnFile(const Destination& out, const std::string& format, const std::vector<Path>& inputs)
    : name_(out.folder.filename()),
      files_({out.folder.parent_path().empty() ? "." : out.folder.parent_path(), out.force, {}, out.inputs}, format,
             inputs, Locking::none, ledger_of_file(out.folder)) {
  if (name_.empty() || fs::is_directory(out.folder))
    bad_input("a file is to be written, but {} is a folder", out.folder.string());
  files_.require_replaceable(name_);
  require_writable(out.folder);
}

}  // namespace mechgraph

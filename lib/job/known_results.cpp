#include "job/known_results.hpp"

#include "base/error.hpp"
#include "io/formats.hpp"
#include "job/migrate/recognition.hpp"
#include "job/storage/ledger.hpp"

namespace mechgraph {

const std::set<std::string>& KnownResults::names_in(const Path& folder) {
  const auto [known, is_new] = names_.try_emplace(folder);
  if (!is_new) return known->second;
  try {
    const Ledger ledger(folder / folder_ledger);
    for (const auto& entry : ledger.entries) known->second.insert(entry.first);
    if (ledger.is_stored()) return known->second;
  } catch (const InputError&) {
    return known->second;  // a folder of somebody else's, further up
  }
  // Every folder of results has one of these. Looking into all others would slow down a corpus of many folders.
  for (const char* sign : {"summary.json", "config.ini", "sweep.ini", "task.json", "site.sh", "assets/pages.json"}) {
    if (std::error_code absent; !std::filesystem::exists(folder / sign, absent)) continue;
    for (const auto& file : recognize_results(folder).fingerprints) known->second.insert(file.first);
    break;
  }
  return known->second;
}

bool KnownResults::contain(const Path& file) {
  const Path path = std::filesystem::absolute(file).lexically_normal();
  const std::string name = path.filename();
  if (is_unfinished(path) || name.ends_with(folder_ledger)) return true;
  // Slurm writes a job's log beside its script.
  if (name.ends_with(".log") && names_in(path.parent_path()).contains("site.sh")) return true;
  const Ledger own(path.parent_path() / ledger_of_file(path));
  if (own.is_stored()) return own.format != corpus_format;
  for (Path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    const std::set<std::string>& names = names_in(folder);
    if (!names.empty() && names.contains(path.lexically_relative(folder))) return true;
  }
  return false;
}

}  // namespace mechgraph

#include "load/corpus/corpus_files.hpp"

#include <fnmatch.h>

#include <algorithm>

#include <set>
#include "base/error.hpp"
#include "base/options.hpp"
#include "base/strings.hpp"
#include "job/known_results.hpp"
#include "load/documents/document_file.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// A folder's entries, sorted. A link that leads back up ends in the system's "too many levels" error.
std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini") continue;
    entries.push_back(folder / name);
  }
  std::ranges::sort(entries);
  return entries;
}

void add_files(const Path& path, std::vector<Path>& files) {
  if (!fs::is_directory(path)) {
    files.push_back(path);
    return;
  }
  for (const Path& entry : entries_of(path)) add_files(entry, files);
}

/// Adds the files below `path` that match the rest of a pattern, from `part` to `end`.
void add_matches(const Path& path, Path::iterator part, const Path::iterator& end, std::vector<Path>& files) {
  if (part == end) {
    if (fs::exists(path)) add_files(path, files);
    return;
  }
  if (part->string().find_first_of("*?[") == std::string::npos) {
    add_matches(path / *part, std::next(part), end, files);
    return;
  }
  if (!path.empty() && !fs::is_directory(path)) return;
  if (*part == "**") add_matches(path, std::next(part), end, files);
  for (const Path& entry : entries_of(path)) {
    if (::fnmatch(part->c_str(), entry.filename().c_str(), 0) != 0) continue;
    add_matches(entry, *part == "**" ? part : std::next(part), end, files);
  }
}

std::vector<Path> files_of(const Path& path) try {
  std::vector<Path> files;
  if (fs::exists(path)) {
    add_files(path, files);
    return files;
  }
  add_matches({}, path.begin(), path.end(), files);
  if (files.empty()) bad_input("the corpus {} does not exist. Check --corpus.path", path.string());
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
} catch (const fs::filesystem_error& error) {
  bad_input("cannot list the corpus {}: {}", path.string(), error.what());
}

/// A path that is the same for all names of a file.
Path place_of(const Path& file) {
  std::error_code no_file;
  const Path place = fs::canonical(file, no_file);
  return no_file ? file : place;
}

/// In a folder of texts a README is one more text, and state.json may be anything.
std::set<Path> descriptions_among(const std::vector<Path>& files) {
  std::set<Path> saved;
  bool has_data = false;
  bool has_others = false;
  for (const Path& file : files) {
    if (file.filename() == pretokenizer_file ||
        (file.filename().string().starts_with("dataset_") && is_data_set_metadata(file)))
      saved.insert(file.parent_path());
    if (!is_card(file)) (is_data_file(file) ? has_data : has_others) = true;
    if (format_extension(file) == ".parquet") saved.insert(file.parent_path());
  }
  const bool is_data_set = has_data && (!has_others || !saved.empty());
  std::set<Path> found;
  for (const Path& file : files) {
    const bool is_saved_with_it =
        saved.contains(file.parent_path()) && (is_data_set_metadata(file) || file.extension() == ".py");
    if (is_saved_with_it || (is_data_set && is_card(file))) found.insert(file);
  }
  return found;
}

}  // namespace

bool is_card(const Path& file) {
  static const std::set<std::string> names{"readme", "license", "licence", "citation", "changelog", "notice"};
  return names.contains(lower_case(file.stem().string())) && !is_data_file(file);
}

bool is_data_set_metadata(const Path& file) {
  static const std::set<std::string> names{"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json",
                                           pretokenizer_file};
  // `map` and `filter` leave their results in cache files.
  return names.contains(file.filename()) ||
         (file.filename().string().starts_with("cache-") && file.extension() == ".arrow");
}

CorpusFiles list_corpus_files(const std::vector<Path>& paths) {
  CorpusFiles found;
  KnownResults results;
  std::set<Path> seen;
  for (const Path& path : paths) {
    std::vector<Path> files;
    for (Path& file : is_hub_address(path) ? std::vector{path} : files_of(path)) {
      (file != path && results.contain(file) ? found.results : files).push_back(std::move(file));
    }
    const std::set<Path> descriptions = descriptions_among(files);
    for (const Path& file : files) {
      if (file != path && descriptions.contains(file)) {
        found.descriptions.push_back(file);
      } else {
        (seen.insert(place_of(file)).second ? found.texts : found.repeats).push_back(file);
      }
    }
  }
  return found;
}

}  // namespace mechgraph

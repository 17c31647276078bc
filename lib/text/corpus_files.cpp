#include "text/corpus_files.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "storage/known_results.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// Sorted. A link that leads back up ends in the system's "too many levels" error.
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

/// Of the rest of a pattern, below `path`.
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

}  // namespace

CorpusFiles list_corpus_files(const std::vector<Path>& paths) {
  CorpusFiles found;
  KnownResults results;
  for (const Path& path : paths) {
    for (Path& file : files_of(path))
      (file != path && results.contain(file) ? found.results : found.texts).push_back(std::move(file));
  }
  return found;
}

}  // namespace mechgraph

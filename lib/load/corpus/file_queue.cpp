#include "load/corpus/file_queue.hpp"

#include "base/options.hpp"

namespace mechgraph {

FileQueue::FileQueue(const std::vector<Path>& paths, const HubSettings& hub)
    : downloads_(hub.large_files == LargeFiles::fetched), listed_(list_corpus_files(paths)), pinned_(paths) {
  std::set<std::string> seen;
  std::set<Path> folders;
  for (const Path& path : listed_.texts) {
    if (!is_hub_address(path)) {
      waiting_.push_back({nullptr, std::filesystem::absolute(path)});
      const Path folder = waiting_.back().name.parent_path();
      // In a copy of a hub's repository, the rows lie in data/.
      if (folder.filename() == "data") folders.insert(folder.parent_path());
      folders.insert(folder);
      continue;
    }
    HubDataSet& data_set = data_sets_.emplace_back(path, hub);
    std::ranges::replace(pinned_, path, Path(data_set.address_of(data_set.path())));
    if (data_set.has(pretokenizer_file)) metadata_.insert(data_set.fetch(pretokenizer_file));
    for (const std::string& file : data_set.files()) {
      if (seen.insert(data_set.address_of(file)).second) {
        waiting_.push_back({&data_set, file});
      } else {
        listed_.repeats.emplace_back(file);
      }
    }
  }
  for (const Path& folder : folders) {
    if (std::filesystem::exists(folder / pretokenizer_file)) metadata_.insert(folder / pretokenizer_file);
  }
}

std::vector<Path> FileQueue::take(bool is_sparing) {
  std::vector<Path> files;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const auto& [data_set, name] = waiting_.front();
    if (is_sparing && data_set != nullptr && !files.empty()) break;
    if (!downloads_ && data_set != nullptr && !data_set->is_here(name)) break;
    files.push_back(data_set == nullptr ? name : std::filesystem::absolute(data_set->fetch(name)));
  }
  return files;
}

std::optional<std::pair<Path, Index>> FileQueue::pass_over() {
  if (waiting_.empty()) return std::nullopt;
  const auto [data_set, name] = waiting_.front();
  waiting_.pop_front();
  return {{name, data_set != nullptr ? data_set->pass_over(name) : static_cast<Index>(file_size(name))}};
}

}  // namespace mechgraph

#include "load/dictionaries/dictionary_folder.hpp"

#include "io/hash.hpp"

namespace mechgraph {

Path DictionaryFolder::file(const std::string& name) {
  return repository_->file(read_.emplace_back(subfolder_ / name));
}

Path DictionaryFolder::file_with_sizes(const std::string& name) {
  Path place = file(name);
  if (std::filesystem::exists(place)) return place;
  bad_input(
      "the sizes of the dictionary {} are only in {}, which is not here, and a dry run downloads no weights. Get it "
      "with "
      "`mechgraph fetch`, or plan with a folder that has only a cfg.json of SAELens's with the same sizes",
      location().string(), name);
}

std::optional<Path> DictionaryFolder::find(const std::vector<std::string>& names) {
  std::vector<std::string> relatives;
  for (const std::string& name : names) {
    if (repository_->is_local() || !relative(name).starts_with("../")) relatives.push_back(relative(name));
  }
  const std::optional<std::string> found = repository_->first_of(relatives);
  if (!found) return std::nullopt;
  return repository_->file(read_.emplace_back(*found)).lexically_normal();
}

std::string DictionaryFolder::sha256() const {
  Hasher hasher;
  for (const std::string& relative : read_) hasher.add(repository_->sha256(relative));
  return hasher.finish();
}

}  // namespace mechgraph

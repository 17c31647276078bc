#include "features/formats/description.hpp"

#include "io/hash.hpp"

namespace mechgraph {

Path DictionaryFolder::file(const std::string& name) {
  return repository_->file(read_.emplace_back(subfolder_ / name));
}

std::optional<Path> DictionaryFolder::find(const std::vector<std::string>& names) {
  std::vector<std::string> relatives;
  for (const std::string& name : names) {
    const std::string relative = (subfolder_ / name).lexically_normal();
    if (repository_->is_local() || !relative.starts_with("../")) relatives.push_back(relative);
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

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/hub/repository.hpp"

namespace mechgraph {

/// A dictionary's folder in a repository. It remembers which files were read.
class DictionaryFolder {
 public:
  DictionaryFolder(Repository& repository, Path subfolder)
      : repository_(&repository), subfolder_(std::move(subfolder)) {}

  /// The repository's name, then the subfolder. Some formats say much only there.
  Path location() const { return subfolder_.empty() ? Path(repository_->name()) : repository_->name() / subfolder_; }
  bool is_local() const { return repository_->is_local(); }
  /// The path within the repository.
  std::string relative(const std::string& name) const { return (subfolder_ / name).lexically_normal(); }
  Path file(const std::string& name);
  /// For a format whose sizes are only in its weights. Refuses a file that a dry run has done without.
  Path file_with_sizes(const std::string& name);
  /// The first of these that is there. A name may start with "../".
  std::optional<Path> find(const std::vector<std::string>& names);
  /// A hash of the dictionary's files.
  std::string sha256() const;

 private:
  Repository* repository_;
  Path subfolder_;
  std::vector<std::string> read_;
};

}  // namespace mechgraph

#pragma once

#include "load/hub/repository.hpp"

namespace mechgraph {

/// The files that hf://datasets/OWNER/NAME[@REVISION][/PATH] names. The path is a file, a pattern, a subset of the
/// card, or a folder. Of a subset, a folder or the whole, the split `train` is taken.
class HubDataSet {
 public:
  /// Downloads the list of files, and the card, but no data.
  HubDataSet(const std::string& address, const HubSettings& hub);

  /// The chosen files, as paths within the repository, in order.
  const std::vector<std::string>& files() const { return files_; }
  /// Whether the repository has this file, be it data or not.
  bool has(const std::string& file) { return std::ranges::binary_search(repository_.list(), file); }
  /// The file's path on this machine. Downloads it if need be.
  Path fetch(const std::string& file) { return repository_.file(file); }
  bool is_here(const std::string& file) const { return repository_.is_here(file); }
  /// Its size, with no download.
  Index pass_over(const std::string& file) { return repository_.pass_over(file); }
  const std::string& path() const { return address_.path; }
  /// The hf:// address of a path within the data set, with the commit as its revision.
  std::string address_of(const std::string& path) const;

 private:
  struct Address {
    explicit Address(const std::string& text);
    std::string whole, name, revision, path;
  };

  std::vector<std::string> choose_files();

  Address address_;
  Repository repository_;
  std::vector<std::string> files_;
};

}  // namespace mechgraph

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/hub/hub_client.hpp"

namespace mechgraph {

/// A file that a job needs, and that a dry run has done without.
struct AbsentFile {
  /// As the hub describes it. None if the job could not download it either.
  std::optional<RemoteFile> remote;
};

/// All such files of this process, by the place that each would have.
const std::map<Path, AbsentFile>& absent_files();

/// The files of a model, a dictionary or a data set: a local folder, or a repository of the hub kept in the standard
/// cache.
///
/// What the cache has is used without asking the hub, so that a job needs no network and a branch cannot move under a
/// run that is being resumed. All files come from one commit.
class Repository {
 public:
  enum class Kind { model, data_set };

  /// A model's `name` is a folder if one exists there. Any other is an id such as "openai-community/gpt2".
  Repository(const std::string& name, const std::string& revision, HubSettings hub, Kind kind = Kind::model);

  /// The id, or the absolute path of the folder.
  const std::string& name() const { return name_; }
  bool is_local() const { return local_; }
  /// Known after the first file; empty for a folder.
  const std::string& commit() const { return commit_; }

  /// All files of a repository of the hub, sorted.
  std::vector<std::string> list();
  /// Downloads the file if need be. `relative` may have folders. Unless large files are `fetched`, weights and a
  /// tokenizer.json may be absent from the place that it gives, and are then among the `absent_files`.
  Path file(const std::string& relative);
  /// The size of a file that `list` has named. One that is not here joins the `absent_files`.
  Index pass_over(const std::string& relative);
  /// Whether the folder or the cache has the file. The hub is not asked.
  bool is_here(const std::string& relative) const { return std::filesystem::exists(place_of(relative)); }
  /// Of these alternatives, the first that the cache has, or else that the hub has. The cache remembers what is absent.
  std::optional<std::string> first_of(const std::vector<std::string>& relatives);
  /// A sentence to append where `first_of` found nothing; empty if it could ask the hub.
  std::string advice_if_offline() const;

  /// A file's hash. A large file in the cache is named by its hash, and is not read. Any other is read once, as long as
  /// it stays the same.
  std::string sha256(const std::string& relative);

 private:
  Path cache_folder() const;
  /// Where a file is, or would be, on this machine.
  Path place_of(const std::string& relative) const;
  // These two paths in the cache are as huggingface_hub names them.
  Path listing(const std::string& commit) const { return cache_folder() / "trees" / (commit + ".json"); }
  Path absence_mark(const std::string& relative) const { return cache_folder() / ".no_exist" / commit_ / relative; }
  std::string name_in_urls() const { return kind_ == Kind::data_set ? "datasets/" + name_ : name_; }
  void require_network(std::string_view wanted) const;
  void settle_on(const std::string& commit);
  Path fetch(const std::string& relative);
  /// Whether this is a file of weights that is not to be downloaded.
  bool spares(const std::string& relative) const;

  std::string name_;
  std::string revision_;
  HubSettings hub_;
  Kind kind_;
  bool local_;
  std::string commit_;
  /// The sizes of the files that `list` has named.
  std::map<std::string, Index> sizes_;
};

}  // namespace mechgraph

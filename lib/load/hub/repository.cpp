#include "load/hub/repository.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

bool is_hub_id(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return stays_inside(name) && std::ranges::count(name, '/') <= 1 && std::ranges::all_of(name, allowed);
}

/// An adapter's are left out of these: they are small, and their shapes may change the model's sizes.
bool holds_weights(const Path& file) {
  const Path type = file.extension();
  return (type == ".safetensors" || type == ".bin" || type == ".pt" || type == ".pth" || type == ".npz") &&
         file.stem() != "adapter_model";
}

std::map<Path, AbsentFile>& absent_so_far() {
  static std::map<Path, AbsentFile> files;
  return files;
}

/// The lock that huggingface_hub takes on a blob. Where the file system has no flock, two downloads may spoil each
/// other's partial file; the checksum then catches it.
class BlobLock {
 public:
  explicit BlobLock(const Path& path) {
    make_folder(path.parent_path());
    descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    ::flock(descriptor_, LOCK_EX);
  }
  ~BlobLock() { ::close(descriptor_); }
  BlobLock(const BlobLock&) = delete;
  BlobLock& operator=(const BlobLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace

const std::map<Path, AbsentFile>& absent_files() {
  return absent_so_far();
}

Repository::Repository(const std::string& name, const std::string& revision, HubSettings hub, Kind kind)
    : name_(name),
      revision_(revision.empty() ? "main" : revision),
      hub_(std::move(hub)),
      kind_(kind),
      local_(kind == Kind::model && fs::is_directory(name)) {
  if (local_) {
    name_ = fs::canonical(name).string();
    return;
  }
  if (!is_hub_id(name)) bad_input("{} is neither a folder nor a hub id such as openai-community/gpt2", name);
  if (!stays_inside(revision_)) bad_input("{} is not the name of a branch, tag or commit", revision_);

  const Path reference = cache_folder() / "refs" / revision_;
  if (fs::is_directory(cache_folder() / "snapshots" / revision_) || fs::exists(listing(revision_))) {
    commit_ = revision_;
  } else if (fs::exists(reference) && (!hub_.refresh || hub_.offline)) {
    commit_ = trim(read_file(reference));
  }
}

Path Repository::cache_folder() const {
  return hub_.cache / ((kind_ == Kind::data_set ? "datasets--" : "models--") + replace_all(name_, "/", "--"));
}

Path Repository::place_of(const std::string& relative) const {
  if (local_) return Path(name_) / relative;
  if (!stays_inside(relative)) bad_input("{} is not a path inside {}", relative, name_);
  return commit_.empty() ? Path() : cache_folder() / "snapshots" / commit_ / relative;
}

std::optional<std::string> Repository::first_of(const std::vector<std::string>& relatives) {
  for (const std::string& relative : relatives) {
    if (is_here(relative)) return relative;
  }
  if (local_ || hub_.offline) return std::nullopt;
  for (const std::string& relative : relatives) {
    if (!hub_.refresh && fs::exists(absence_mark(relative))) continue;
    try {
      fetch(relative);
      return relative;
    } catch (const HubNotFound& missing) {
      if (!missing.is_certain || commit_.empty()) continue;
      // The mark only saves a request, so a cache that cannot be written does without.
      std::error_code read_only;
      fs::create_directories(absence_mark(relative).parent_path(), read_only);
      const std::ofstream mark(absence_mark(relative));
    }
  }
  return std::nullopt;
}

std::string Repository::advice_if_offline() const {
  if (local_ || !hub_.offline) return "";
  return ". HF_HUB_OFFLINE is set, so only the cache was searched: run `mechgraph fetch` where there is a network";
}

Path Repository::file(const std::string& relative) {
  if (is_here(relative)) return place_of(relative);
  const bool may_lack = spares(relative) || (hub_.large_files != LargeFiles::fetched && relative == "tokenizer.json");
  if (may_lack && (local_ || (hub_.offline && !commit_.empty())))
    return absent_so_far().try_emplace(place_of(relative)).first->first;
  if (local_) bad_input("the folder {} has no {}", name_, relative);
  require_network(relative);
  return fetch(relative);
}

bool Repository::spares(const std::string& relative) const {
  return hub_.large_files != LargeFiles::fetched && kind_ == Kind::model && holds_weights(relative);
}

Index Repository::pass_over(const std::string& relative) {
  if (is_here(relative)) return static_cast<Index>(fs::file_size(place_of(relative)));
  const Index size = sizes_.at(relative);
  absent_so_far()[place_of(relative)] = {hub_.offline ? std::nullopt : std::optional(RemoteFile{.size = size})};
  return size;
}

void Repository::require_network(std::string_view wanted) const {
  if (!hub_.offline) return;
  bad_input(
      "{} of {} is not in the cache {}, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set. Run `mechgraph fetch` where "
      "there is a network",
      wanted, name_, hub_.cache.string());
}

std::vector<std::string> Repository::list() {
  if (!fs::exists(listing(commit_))) require_network("the list of files");
  const std::string in_api = (kind_ == Kind::data_set ? "datasets/" : "models/") + name_;
  const std::string commit = commit_.empty() ? look_up_commit(hub_, in_api, revision_) : commit_;
  const Path file = listing(commit);
  if (!fs::exists(file)) {
    const Json files = look_up_files(hub_, in_api, commit);
    make_folder(file.parent_path());
    write_json(file, {{"format_version", 1}, {"files", files}});
  }
  settle_on(commit);
  const Json stored = read_json(file);
  std::vector<std::string> names;
  const JsonFields fields(stored, file);
  for (const auto& item : fields.at("files").items()) {
    names.push_back(item.key());
    sizes_[item.key()] = JsonFields(item.value(), file).get<Index>("size", 0);
  }
  return names;
}

void Repository::settle_on(const std::string& commit) {
  const Path reference = cache_folder() / "refs" / revision_;
  if (commit_.empty() && revision_ != commit && (!fs::exists(reference) || read_file(reference) != commit)) {
    make_folder(reference.parent_path());
    write_file(reference, commit);
  }
  commit_ = commit;
}

Path Repository::fetch(const std::string& relative) {
  // Each dictionary of a set asks for its model's files.
  if (spares(relative) && absent_files().contains(place_of(relative))) return place_of(relative);
  const RemoteFile remote = look_up(hub_, name_in_urls(), commit_.empty() ? revision_ : commit_, relative);
  const Path blob = cache_folder() / "blobs" / remote.etag;
  const Path link = cache_folder() / "snapshots" / remote.commit / relative;
  if (spares(relative)) {
    commit_ = remote.commit;
    absent_so_far()[link] = {remote};
    return link;
  }
  make_folder(blob.parent_path());
  make_folder(link.parent_path());

  const BlobLock lock(hub_.cache / ".locks" / cache_folder().filename() / (remote.etag + ".lock"));
  if (!fs::exists(blob)) download(hub_, remote, blob);
  if (!fs::exists(link)) {
    fs::remove(link);  // a link whose blob was deleted
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
  }
  settle_on(remote.commit);
  std::error_code read_only;
  fs::remove(absence_mark(relative), read_only);
  return link;
}

std::string Repository::sha256(const std::string& relative) {
  if (!hub_.hashes) return "";
  if (hub_.large_files == LargeFiles::skimmed && holds_weights(relative)) return "unread";
  if (const Path place = file(relative); !fs::exists(place) && absent_files().contains(place))
    return absent_files().at(place).remote.value_or(RemoteFile{.etag = "absent"}).etag;
  // Only the first link counts: a blob may itself link into huggingface_hub's shared store, which has other hashes.
  std::error_code no_link;
  const Path blob = fs::read_symlink(file(relative), no_link);
  if (!local_ && blob.parent_path().filename() == "blobs" && blob.filename().string().size() == 64)
    return blob.filename();
  const Path path = fs::canonical(file(relative));
  // Hashes are cached, since each dictionary of a set asks for its model's. A small file may change twice within one
  // tick of the clock.
  static std::map<std::tuple<Path, std::uintmax_t, fs::file_time_type>, std::string> known;
  if (fs::file_size(path) < 1 << 24) return sha256_of_file(path);
  std::string& hash = known[{path, fs::file_size(path), fs::last_write_time(path)}];
  if (hash.empty()) hash = sha256_of_file(path);
  return hash;
}

}  // namespace mechgraph

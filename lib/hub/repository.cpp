#include "hub/repository.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

bool is_hub_id(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return stays_inside(name) && std::ranges::count(name, '/') <= 1 && std::ranges::all_of(name, allowed);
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

Repository::Repository(const std::string& name, const std::string& revision, HubSettings hub)
    : name_(name),
      revision_(revision.empty() ? "main" : revision),
      hub_(std::move(hub)),
      local_(fs::is_directory(name)) {
  if (local_) {
    name_ = fs::canonical(name).string();
    return;
  }
  if (!is_hub_id(name)) bad_input("{} is neither a folder nor a hub id such as openai-community/gpt2", name);
  if (!stays_inside(revision_)) bad_input("{} is not the name of a branch, tag or commit", revision_);

  const Path reference = cache_folder() / "refs" / revision_;
  if (fs::is_directory(cache_folder() / "snapshots" / revision_)) {
    commit_ = revision_;
  } else if (fs::exists(reference) && (!hub_.refresh || hub_.offline)) {
    commit_ = trim(read_file(reference));
  }
}

Path Repository::cache_folder() const {
  return hub_.cache / ("models--" + replace_all(name_, "/", "--"));
}

Path Repository::place_of(const std::string& relative) const {
  if (local_) return Path(name_) / relative;
  if (!stays_inside(relative)) bad_input("{} is not a path inside {}", relative, name_);
  return commit_.empty() ? Path() : cache_folder() / "snapshots" / commit_ / relative;
}

std::optional<std::string> Repository::first_of(const std::vector<std::string>& relatives) {
  for (const std::string& relative : relatives) {
    if (fs::exists(place_of(relative))) return relative;
  }
  if (local_ || hub_.offline) return std::nullopt;
  for (const std::string& relative : relatives) {
    const Path absence = cache_folder() / ".no_exist" / commit_ / relative;  // as huggingface_hub marks it
    try {
      if (fs::exists(absence)) continue;
      fetch(relative);
      return relative;
    } catch (const HubNotFound&) {
      if (commit_.empty()) continue;
      make_folder(absence.parent_path());
      write_file(absence, "");
    }
  }
  return std::nullopt;
}

std::string Repository::advice_if_offline() const {
  if (local_ || !hub_.offline) return "";
  return ". HF_HUB_OFFLINE is set, so only the cache was searched: run `mechgraph fetch` where there is a network";
}

Path Repository::file(const std::string& relative) {
  if (fs::exists(place_of(relative))) return place_of(relative);
  if (local_) bad_input("the folder {} has no {}", name_, relative);
  if (hub_.offline) {
    bad_input(
        "{} of {} is not in the cache {}, and HF_HUB_OFFLINE is set. Run `mechgraph fetch` where there is a "
        "network",
        relative, name_, hub_.cache.string());
  }
  return fetch(relative);
}

Path Repository::fetch(const std::string& relative) {
  const RemoteFile remote = look_up(hub_, name_, commit_.empty() ? revision_ : commit_, relative);
  const Path blob = cache_folder() / "blobs" / remote.etag;
  const Path link = cache_folder() / "snapshots" / remote.commit / relative;
  make_folder(blob.parent_path());
  make_folder(link.parent_path());

  const BlobLock lock(hub_.cache / ".locks" / cache_folder().filename() / (remote.etag + ".lock"));
  if (!fs::exists(blob)) download(hub_, remote, blob);
  if (!fs::exists(link)) {
    fs::remove(link);  // a link whose blob was deleted
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
  }
  if (commit_.empty() && revision_ != remote.commit) {
    const Path reference = cache_folder() / "refs" / revision_;
    make_folder(reference.parent_path());
    write_file(reference, remote.commit);
  }
  commit_ = remote.commit;
  return link;
}

std::string Repository::sha256(const std::string& relative) {
  if (!hub_.hashes) return "";
  const Path path = fs::canonical(file(relative));
  const bool named_by_hash =
      !local_ && path.parent_path().filename() == "blobs" && path.filename().string().size() == 64;
  return named_by_hash ? path.filename().string() : sha256_of_file(path);
}

}  // namespace mechgraph

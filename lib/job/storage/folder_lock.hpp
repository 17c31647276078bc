#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "base/writing.hpp"

namespace mechgraph {

/// Another job holds the lock. `Output` throws it on every rank.
class FolderBusy : public AgreedError {
 public:
  using AgreedError::AgreedError;
};

/// Keeps a second writer out of a folder. One rank holds it for the job. A folder that it has made goes with it, if
/// that is still empty.
///
/// flock cannot be trusted on cluster file systems, so the lock is a file, made exclusively, that names its host,
/// process, Slurm job and attempt. It is taken over when that process is gone from this host, when it is an earlier
/// attempt's of this job, or when its heartbeat is five minutes old.
class FolderLock {
 public:
  /// Waits up to `patience` for another job to let go.
  explicit FolderLock(const Path& folder, Permissions withheld = Permissions::none, std::chrono::seconds patience = {});
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// What the lock's file says.
  const std::string& owner() const { return owner_; }

  /// Refuses a folder that another job holds, as the constructor would, but touches nothing.
  static void require_free(const Path& folder);
  /// Fails if the folder's lock is no longer that owner's, as after a job was suspended until it lapsed.
  static void require_held(const Path& folder, const std::string& owner);

 private:
  Path path_;
  bool made_folder_;
  std::string owner_;
  std::jthread heartbeat_;
};

}  // namespace mechgraph

#pragma once

#include <string>
#include <thread>

#include "base/types.hpp"

namespace mechgraph {

/// Keeps a second writer out of a folder, which it makes if need be. One rank holds it for the job.
///
/// flock cannot be trusted on cluster file systems, so the lock is a file, made exclusively, that names its host,
/// process, Slurm job and attempt. It is taken over when that process is gone from this host, when it is an earlier
/// attempt's of this job, or when its heartbeat is five minutes old.
class FolderLock {
 public:
  explicit FolderLock(const Path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  Path path_;
  std::string owner_;
  std::jthread heartbeat_;
};

}  // namespace mechgraph

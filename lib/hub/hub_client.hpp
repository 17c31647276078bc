#pragma once

#include <chrono>
#include <string>

#include "base/error.hpp"
#include "base/types.hpp"

namespace mechgraph {

/// The hub refused a file, or does not have it.
class HubRefusal : public InputError {
 public:
  using InputError::InputError;
};

/// It does not have it.
class HubNotFound : public HubRefusal {
 public:
  using HubRefusal::HubRefusal;
};

/// How to reach the Hugging Face hub and its cache.
struct HubSettings {
  std::string endpoint;
  Path cache;
  std::string token;
  bool offline = false;
  /// Ask the hub where a branch points even when the cache knows.
  bool refresh = false;
  /// Without this, `Repository::sha256` is empty. Hashing reads whole files, which one rank can do for all.
  bool hashes = true;
  /// Doubles after each failed try.
  std::chrono::milliseconds retry_delay{1000};

  /// From HF_ENDPOINT, HF_HUB_CACHE, HF_HOME, HF_TOKEN and HF_HUB_OFFLINE, as huggingface_hub reads them.
  static HubSettings from_environment();

  /// The same, with hashes only for the root of a job.
  static HubSettings for_rank(int rank) {
    HubSettings hub = from_environment();
    hub.hashes = rank == 0;
    return hub;
  }
};

/// A file on the hub, as its headers describe it.
struct RemoteFile {
  std::string url;
  std::string commit;
  /// The SHA-256 of a large file; git's SHA-1 of a small one.
  std::string etag;
  Index size = 0;  ///< 0 when the hub does not say
};

RemoteFile look_up(const HubSettings& hub, const std::string& repository, const std::string& revision,
                   const std::string& file);

/// Downloads to `target` with retries, resuming what an earlier call left, and verifies the checksum.
void download(const HubSettings& hub, const RemoteFile& remote, const Path& target);

}  // namespace mechgraph

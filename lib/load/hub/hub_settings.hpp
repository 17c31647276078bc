#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// Sleeps, unless a signal asks the job to stop.
void wait_for(std::chrono::seconds time);

/// How to reach the Hugging Face hub and its cache.
struct HubSettings {
  std::string endpoint;
  Path cache;
  std::string token;
  bool offline = false;
  /// Ask the hub where a branch points, and for a file that it once lacked, even when the cache knows.
  bool refresh = false;
  /// Without this, `Repository::sha256` is empty. Hashing reads whole files, which one rank can do for all.
  bool hashes = true;
  /// Waits between two tries.
  std::function<void(std::chrono::seconds)> wait = wait_for;

  /// From the variables of huggingface_hub, which docs/dictionaries.md lists.
  static HubSettings from_environment();
  /// As `from_environment`, with `hashes` set only for the root of a job.
  static HubSettings for_rank(int rank) {
    HubSettings hub = from_environment();
    hub.hashes = rank == 0;
    return hub;
  }
};

}  // namespace mechgraph

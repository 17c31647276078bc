#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// Sleeps, unless a signal asks the job to stop.
void wait_for(std::chrono::seconds time);

/// What becomes of the large files among a job's inputs, which are its weights and its corpus.
enum class LargeFiles {
  /// They are downloaded if need be, and read whole for their hashes.
  fetched,
  /// None is downloaded, and weights may be absent. Those that are here get their true hashes.
  compared,
  /// The same, but only the start of a corpus and the headers of weights are read. Hashes then tell nothing.
  skimmed,
};

/// For all later `HubSettings::from_environment`. A dry run calls it once, before it looks at any input.
void treat_large_files(LargeFiles treatment);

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
  LargeFiles large_files = LargeFiles::fetched;
  /// Waits between two tries.
  std::function<void(std::chrono::seconds)> wait = wait_for;

  /// From the variables of huggingface_hub, which docs/inputs.md lists.
  static HubSettings from_environment();
  /// As `from_environment`, with `hashes` set only for the root of a job.
  static HubSettings for_rank(int rank) {
    HubSettings hub = from_environment();
    hub.hashes = rank == 0;
    return hub;
  }
};

}  // namespace mechgraph

#pragma once

#include <string>
#include "base/json.hpp"
#include "load/hub/hub_settings.hpp"

// A download is given up after five tries in a row that bring no byte. When the hub limits the rate, the client waits
// as long as it asks, up to an hour.

namespace mechgraph {

/// The hub refused a file, or does not have it.
class HubRefusal : public InputError {
 public:
  using InputError::InputError;
};

/// The hub does not have the file.
class HubNotFound : public HubRefusal {
 public:
  HubNotFound(const std::string& message, bool certain) : HubRefusal(message), is_certain(certain) {}

  /// Whether the hub itself said that the commit lacks the file. A mirror's bare 404 may have other causes.
  bool is_certain;
};

/// A file on the hub, as its headers describe it.
struct RemoteFile {
  std::string url;
  std::string commit;
  /// The SHA-256 of a large file; git's SHA-1 of a small one.
  std::string etag;
  Index size = 0;  ///< 0 when the hub does not say
};

/// `repository` is a model's id, or datasets/ and a data set's.
RemoteFile look_up(const HubSettings& hub, const std::string& repository, const std::string& revision,
                   const std::string& file);

/// Downloads to `target` with retries, resuming what an earlier call left, and verifies the checksum.
void download(const HubSettings& hub, const RemoteFile& remote, const Path& target);

/// The commit of a data set's revision. `repository` is as for `look_up`.
std::string look_up_commit(const HubSettings& hub, const std::string& repository, const std::string& revision);
/// The size and checksums of each file, by its path, as huggingface_hub keeps them in its cache.
Json look_up_files(const HubSettings& hub, const std::string& repository, const std::string& commit);

}  // namespace mechgraph

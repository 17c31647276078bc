#pragma once

#include <functional>
#include <string>
#include <vector>

#include "features/activations/manifest.hpp"
#include "features/activations/slice.hpp"
#include "parallel/communicator.hpp"

namespace mechgraph {

/// A finished folder of activations, for reading. Replicated.
class Activations {
 public:
  /// Each rank gets a slice, in rank order; towards the end some are empty. The visitor may communicate.
  using Visitor = std::function<void(const Slice&)>;

  /// Collective. `folder` holds the parts, or is a run folder. Parts made elsewhere have no manifest, and are read
  /// through once here to check them and to make one.
  Activations(const Communicator& comm, const Path& folder);

  const Manifest& manifest() const { return manifest_; }
  /// Each token id's text. Empty when the folder has no vocabulary.json.
  const std::vector<std::string>& vocabulary() const { return vocabulary_; }
  /// Of the content, however it was cut into parts.
  std::string fingerprint() const;

  /// Collective. One pass over the corpus, in order, in which each slice is read by one rank only. A part that does not
  /// match its checksum is refused.
  void scan(const Visitor& visit) const;
  /// Collective. The same without the codes.
  void scan_tokens(const Visitor& visit) const;

 private:
  void find_manifest();
  void survey();
  void read_vocabulary();
  /// The visitor also gets the number of the slice's part.
  void scan_slices(bool with_codes, const std::function<void(const Slice&, Index)>& visit) const;

  Communicator comm_;
  Path folder_;
  Manifest manifest_;
  std::vector<std::string> vocabulary_;
};

}  // namespace mechgraph

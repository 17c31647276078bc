#pragma once

#include <functional>
#include <string>
#include <vector>

#include "features/activations/manifest.hpp"
#include "features/activations/run_folder.hpp"
#include "features/activations/slice.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// `folder` itself, or if that is a run folder, its activations.
Path parts_folder(const Path& folder);
/// Parts that were made elsewhere have no manifest, and for them only the sizes are filled in.
Manifest read_manifest(const Path& parts_folder);

/// Every file that is read from `folder`, which holds the parts or is a run folder.
std::vector<Path> activation_files(const Path& folder);

/// A finished folder of activations, for reading. Every rank has the same object.
class Activations {
 public:
  /// Each rank gets a slice, in rank order; towards the end some are empty. The visitor may communicate.
  using Visitor = std::function<void(const Slice&)>;

  /// Collective. `folder` holds the parts, or is a run folder. Parts made elsewhere have no manifest, and are read
  /// through once here to check them and to make one.
  Activations(const Communicator& comm, const Path& folder);

  /// Collective. The documents of even (0) or odd (1) number, as a corpus of their own. Positions stay those of the
  /// whole, and the other documents have no codes.
  Activations half(Index parity) const;
  /// Whether this corpus, which may be a half, has the document with this number in the whole folder.
  bool has_document(Index document) const { return !half_ || document % 2 == half_->parity; }

  /// Where the parts are.
  const Path& folder() const { return folder_; }
  /// The manifest of the whole folder, even for a half.
  const Manifest& manifest() const { return manifest_; }
  /// How often each token id occurs in this corpus, which may be a half.
  const std::vector<Index>& token_counts() const { return half_ ? half_->token_counts : manifest_.token_counts; }
  Index tokens() const { return std::reduce(token_counts().begin(), token_counts().end()); }
  /// Each token id's text. Empty when the folder has no vocabulary.json.
  const std::vector<std::string>& vocabulary() const { return vocabulary_; }
  /// A hash of the content, however it was cut into parts.
  std::string fingerprint() const;

  /// Collective. One pass over the corpus, in order, in which each slice is read by one rank only. A part that does not
  /// match its checksum is refused.
  /// With a radius, the slices have their `window_hashes`.
  void scan(const Visitor& visit, std::optional<Index> window_radius = {}) const;
  /// Collective. As `scan`, but reads no codes.
  void scan_tokens(const Visitor& visit) const;

 private:
  struct Half {
    Index parity;
    std::vector<Index> token_counts;
  };
  struct ScanParts {
    bool codes = false;
    std::optional<Index> window_radius;
  };

  void find_manifest();
  void survey();
  void read_vocabulary();
  /// The visitor also gets the number of the slice's part.
  void scan_slices(const ScanParts& wanted, const std::function<void(Slice&, Index)>& visit) const;

  Communicator comm_;
  Path folder_;
  Manifest manifest_;
  std::vector<std::string> vocabulary_;
  std::optional<Half> half_;
};

}  // namespace mechgraph

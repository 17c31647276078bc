#pragma once

#include <functional>
#include <optional>

#include "features/activations/manifest.hpp"
#include "features/activations/part.hpp"

namespace mechgraph {

/// The tokens around a position, clipped to its document, with one feature's activation on each.
struct Context {
  std::vector<TokenId> tokens;
  std::vector<float> values;
  Index center = 0;
  /// The centre's position in the whole corpus.
  Index position = 0;
};

/// Reads any stretch of a finished folder of activations. Needs no MPI.
class ActivationReader {
 public:
  /// `folder` holds the parts, or is a run folder.
  explicit ActivationReader(const Path& folder);

  const Path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  Index tokens() const { return total_.tokens; }

  /// How many positions have about a million codes together, and so are a good amount to read at once.
  Index stretch() const { return std::max<Index>((Index{1} << 20) / (1 + total_.nonzeros / total_.tokens), 1); }

  Slice read_tokens(Range positions);
  SparseCodes read_codes(Range positions);
  Context context(Index position, Index radius, FeatureId feature);

 private:
  /// The visitor gets each part that holds some of `positions`, their range within the part, and where the part starts.
  void visit_parts(Range positions, const std::function<void(const PartReader&, Range, Index)>& visit);

  Path folder_;
  Manifest manifest_;
  PartInfo total_;
  std::optional<PartReader> open_;
};

}  // namespace mechgraph

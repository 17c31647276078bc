#pragma once

#include <vector>

#include "features/activations/manifest.hpp"
#include "features/codes/codes.hpp"

namespace mechgraph {

/// The tokens around a position, clipped to its document, with one feature's activation on each.
struct Context {
  std::vector<TokenId> tokens;
  std::vector<float> values;
  Index center = 0;
};

/// Reads a few places of a finished folder of activations. Needs no MPI.
class ContextReader {
 public:
  /// `folder` holds the parts, or is a run folder.
  explicit ContextReader(const Path& folder);

  Context read(Index position, Index radius, FeatureId feature) const;

 private:
  Path folder_;
  std::vector<PartInfo> parts_;
};

}  // namespace mechgraph

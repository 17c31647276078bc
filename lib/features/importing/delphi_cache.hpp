#pragma once

#include "features/activations/slice.hpp"
#include "io/safetensors.hpp"

namespace mechgraph {

/// One module's folder of delphi's cache. Each file FIRST_LAST.safetensors has those features' `activations`, their
/// `locations` [n, 3] as row, position and feature less FIRST, and all `tokens` [rows, positions].
class DelphiCache {
 public:
  /// `folder` is the module's folder, or a folder above it that holds just one module.
  explicit DelphiCache(const Path& folder);

  const Path& folder() const { return folder_; }
  Index rows() const { return shape_[0]; }
  Index row_tokens() const { return shape_[1]; }
  Index d_sae() const { return splits_.back().features.end; }

  /// Each row is a document. Refuses whatever is out of range or not finite.
  Slice read(Range rows, Index vocabulary) const;

 private:
  struct Split {
    Range features;
    SafetensorsFile file;
  };

  /// The first entry of a file at or after a row.
  Index first_entry(const SafetensorsFile& file, Index row) const;
  void add_codes(const Split& split, Range rows, std::vector<std::vector<Activation>>& codes) const;

  Path folder_;
  std::vector<Split> splits_;
  Shape shape_;
};

}  // namespace mechgraph

#pragma once

#include <string>

#include "features/activations/manifest.hpp"
#include "features/activations/slice.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {

inline constexpr const char* part_format = "mechgraph.activations";

std::string part_name(Index number);
/// The .h5 and .hdf5 files of a folder, with numbers in their names ordered by value.
std::vector<Path> list_parts(const Path& folder);

/// Collective. The part's datasets are the ranks' slices, joined in rank order. Each holds whole documents.
void write_part(Hdf5Writer& file, const Slice& mine);

/// The positions of a part's high-norm tokens, counted in the whole corpus. Empty if the part does not record them.
std::vector<Index> read_high_norm_positions(const Path& part);

/// Reads a part of mechgraph's or of anyone else's. Whatever is wrong with it is an InputError that names it.
class PartReader {
 public:
  explicit PartReader(const Path& path);

  /// Refuses a part that is not the one that the manifest describes.
  PartReader(const Path& folder, const Manifest& manifest, const PartInfo& part);

  const Hdf5Reader& file() const { return file_; }
  Index d_sae() const { return d_sae_; }
  Index tokens() const { return document_offsets_.back(); }
  Index nonzeros() const { return file_.length("values"); }

  /// `range` counts within the part, which starts at `part_position` of the corpus.
  Slice read_tokens(Range range, Index part_position) const;
  /// Zeros are dropped, and each token's features put in order.
  SparseCodes read_codes(Range range) const;
  /// The tokens within `radius` of `token`, clipped to its document.
  Range window(Index token, Index radius) const;
  /// A hash of each token's window. Two are equal if the windows have the same tokens at the same offsets.
  std::vector<std::uint64_t> window_hashes(Range range, Index radius) const;

 private:
  Hdf5Reader file_;
  Index d_sae_;
  std::vector<Index> document_offsets_;
};

}  // namespace mechgraph

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/writing.hpp"

namespace mechgraph {

inline constexpr const char* trained_rows_file = "trained_rows.bin";

/// Stored files depend on this hash, so it must not change.
std::uint64_t hash_of_row(std::span<const TokenId> row);

/// The rows that a dictionary was trained on, so that `evaluate` can leave them out of any corpus that holds them.
/// Its file is an array of little-endian uint32: the context size, 1 if rows start with BOS and else 0, and the upper
/// half of each row's hash.
class TrainedRows {
 public:
  /// `hashes` are from `hash_of_row`.
  TrainedRows(Index context_size, bool prepend_bos, const std::vector<std::uint64_t>& hashes);
  /// None if the folder has no such file, or if its rows were cut by other rules and so cannot be recognised.
  static std::optional<TrainedRows> read(const Path& folder, Index context_size, bool prepend_bos);

  bool contains(std::span<const TokenId> row) const;
  void write(const Target& file) const;

 private:
  static constexpr Index header_size = 2;

  /// The file's content, with the hashes sorted.
  std::vector<std::uint32_t> values_;
};

}  // namespace mechgraph

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "engine/codes/health.hpp"
#include "features/activations/run_inputs.hpp"

namespace mechgraph {

inline constexpr const char* manifest_file = "manifest.json";
inline constexpr const char* vocabulary_file = "vocabulary.json";

struct PartInfo {
  std::string file;
  Index first_position = 0;
  Index tokens = 0;
  Index documents = 0;
  Index nonzeros = 0;
  std::uint64_t checksum = 0;
  /// The number of tokens at which the dictionary was not read.
  Index masked = 0;

  /// In hexadecimal.
  std::string checksum_text() const { return fmt::format("{:016x}", checksum); }
  Json to_json() const;
  static PartInfo from_json(const JsonFields& fields);
};

/// A hash of the activations' content, however it was cut into parts. `total` has the sums over the parts.
std::string activations_fingerprint(Index d_sae, const PartInfo& total, const std::vector<std::string>& vocabulary);

/// What a folder of activations holds. It is written last, and so marks the folder as finished.
struct Manifest {
  /// A hash of the model, dictionary, corpus and options. Empty for activations made elsewhere.
  std::string fingerprint;
  Index d_sae = 0;
  std::vector<PartInfo> parts;
  /// By token id, over the whole corpus.
  std::vector<Index> token_counts;
  std::optional<double> explained_variance;
  /// Names and hashes of the inputs, for the summary and the report.
  RunInputs inputs;
  /// What the health check found. None if there was no check.
  std::optional<Health> health;
  /// The number of tokens that are left out of the explained variance because of their norm.
  Index outliers = 0;

  /// Whether the dictionary failed the health check, or had none and explains little.
  bool is_doubtful() const;

  /// The sums over the parts, none of which depends on where those were cut.
  PartInfo total() const;

  Json to_json() const;
  static Manifest from_json(const JsonFields& fields);
};

}  // namespace mechgraph

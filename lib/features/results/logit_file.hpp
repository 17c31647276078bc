#pragma once

#include <optional>
#include <vector>

#include "base/writing.hpp"
#include "job/ranks/communicator.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {

inline constexpr const char* logits_format = "mechgraph.logits";
inline constexpr Index logits_kept = 10;

/// For consecutive rows of the graphs, equally many tokens each, with what a feature adds to their logits.
struct TokenEffects {
  std::vector<TokenId> tokens;
  std::vector<float> values;
};

/// `top` has the most promoted tokens first, and `bottom` the most suppressed.
struct ExtremeLogits {
  Index per_feature = 0;
  TokenEffects top, bottom;
};

/// Collective. `features` and `logits` are this rank's rows.
void write_logits(const Communicator& comm, const Target& target, const std::vector<FeatureId>& features,
                  const ExtremeLogits& logits, const std::string& fingerprint);

/// None if there is no such file.
std::optional<ExtremeLogits> read_logits(const Path& path, Range rows);

}  // namespace mechgraph

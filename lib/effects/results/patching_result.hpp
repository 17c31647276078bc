#pragma once

#include "base/version.hpp"
#include "circuits/results/setting.hpp"
#include "io/formats.hpp"
#include "job/document/document.hpp"

// The summary.json of `circuit patch`. docs/methods.md defines the shares.

namespace mechgraph {

/// What each patch does to the mean logit difference, as a share of the gap between the prompts and their corrupt
/// versions.
struct PatchMap {
  Index items = 0;
  double logit_diff = 0, corrupt_logit_diff = 0;
  /// The tokens of the first prompt, or the heads and then "mlp".
  std::vector<std::string> columns;
  /// By layer and column, with the standard errors over the prompts. NaN where a layer lacks that head.
  std::vector<std::vector<double>> shares, errors;
};
MECHGRAPH_JSON(PatchMap, items, logit_diff, corrupt_logit_diff, columns, shares, errors)

struct PatchingResult : CircuitSetting {
  std::string format = patching_format;
  Index version = format_version;
  std::string fingerprint;
  /// "restore" or "corrupt".
  std::string direction;
  PatchMap stream, nodes;
  /// The corrupt version of the prompt that names the stream's columns, token by token.
  std::vector<std::string> corrupt_tokens;

  /// Whether the sizes of all these fit each other.
  bool is_whole() const;
};
MECHGRAPH_JSON_DERIVED(PatchingResult, CircuitSetting, format, version, fingerprint, direction, stream, nodes,
                       corrupt_tokens)

Document patching_document(const PatchingResult& result);

/// The text of patching.csv: a row for each patch.
std::string patching_table(const PatchingResult& result);

}  // namespace mechgraph

#pragma once

#include "base/typed_json.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// How many consecutive features' details the page loads at a time.
inline constexpr Index features_per_chunk = 128;

/// How much of the corpus a report's contexts show.
struct HeldText {
  Index tokens = 0, corpus_tokens = 0;
  /// Contexts that were kept from an earlier report have no positions, so a token counts once for each that has it.
  bool is_upper_bound = false;
};
MECHGRAPH_JSON(HeldText, tokens, corpus_tokens, is_upper_bound)

struct WrittenDetails {
  /// Relative to the report's folder.
  std::vector<std::string> files;
  HeldText text;
};

/// Collective. What the view of each feature shows; every rank writes its share of the files. Without activations, the
/// contexts are those of an earlier report, in `folder` or in the run. Without those too, or if the run hides its text,
/// there are none, and a histogram is of the events alone.
WrittenDetails write_details(Output& out, const Path& folder, const RunReader& run,
                             const std::optional<Activations>& activations);

/// Whether the report in the folder `report` has contexts.
bool has_contexts(const Path& report);

}  // namespace mechgraph

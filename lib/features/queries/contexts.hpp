#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Describes places of a run's corpus. Needs no MPI.
class ContextDescriber {
 public:
  /// The run must outlive it. Refuses one whose activations are missing.
  explicit ContextDescriber(const RunReader& run) : run_(&run), reader_(run.read_activations()) {}

  /// Warns instead, since a run is often copied off a cluster without its activations.
  static std::optional<ContextDescriber> open(const RunReader& run);

  ActivationReader& reader() { return reader_; }

  /// The text around one activation of a feature, and where that came from.
  Json describe(FeatureId feature, const Event& event);

  /// A window that occurs again is taken once.
  Json strongest(const FeatureGraph& graph, Index count);

 private:
  const RunReader* run_;
  ActivationReader reader_;
};

/// A context's text on one line, with its centre in ⟦⟧, and at most that many characters on each side. All that a
/// terminal would not show is escaped.
std::string format_context(const Json& context, Index side = 60);

/// With its activation before it, and its source after it.
std::string format_context_line(const Json& context);

}  // namespace mechgraph

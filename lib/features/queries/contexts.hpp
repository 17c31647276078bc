#pragma once

#include "base/typed_json.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// The text around one activation of a feature, and where that came from.
struct DescribedContext {
  Index position = 0;
  float activation = 0;
  std::string before, at, after;
  std::vector<TokenId> tokens;
  /// The feature's activation on each of `tokens`.
  std::vector<float> activations;
  Index center = 0;
  Nullable<std::string> file;
  Nullable<Index> document;
  std::map<std::string, std::string> labels;
  /// Set only in a list of several features' contexts.
  std::optional<Index> feature;
};
MECHGRAPH_JSON(DescribedContext, position, activation, before, at, after, tokens, activations, center, file, document,
               labels, feature)

/// Describes places of a run's corpus. Needs no MPI.
class ContextDescriber {
 public:
  /// The run must outlive this object. Refuses a run whose activations are missing.
  explicit ContextDescriber(const RunReader& run)
      : ContextDescriber(run.read_activations(), run.vocabulary, run.sources, run.settings.graph.window) {}
  /// The vocabulary and the sources must outlive this object.
  ContextDescriber(ActivationReader reader, const Vocabulary& vocabulary, std::optional<SourceFile>& sources,
                   Index radius)
      : reader_(std::move(reader)), vocabulary_(&vocabulary), sources_(&sources), radius_(radius) {}

  /// Warns and gives none if the activations are missing, since a run is often copied off a cluster without them.
  static std::optional<ContextDescriber> open(const RunReader& run);

  ActivationReader& reader() { return reader_; }

  DescribedContext describe(FeatureId feature, const Event& event);

  /// The contexts of the `count` strongest events. A window that occurs again is taken once.
  std::vector<DescribedContext> strongest(const FeatureGraph& graph, Index count);

 private:
  ActivationReader reader_;
  const Vocabulary* vocabulary_;
  std::optional<SourceFile>* sources_;
  Index radius_;
};

/// A context's text on one line, with its centre in ⟦⟧, and at most `side` characters on each side. All that a terminal
/// would not show is escaped.
std::string format_context(const DescribedContext& context, Index side = 60);

/// Its labels, file and document, for people. Empty if none is known.
std::string source_of(const DescribedContext& context);

/// A line for each context, with its activation before it and its source after it.
std::string format_contexts(const std::vector<DescribedContext>& contexts);

}  // namespace mechgraph

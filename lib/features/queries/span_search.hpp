#pragma once

#include "features/queries/contexts.hpp"
#include "features/results/catalog.hpp"
#include "job/document/document.hpp"
#include "load/text/span_finder.hpp"

// A phrase matches in its own letter case, and not as part of a longer word. A pattern may take a number of steps that
// is proportional to the text's length, and one that backtracks past that is refused.

namespace mechgraph {

/// The stretches of a corpus that a search asks about: the matches in the documents that have the labels, or without a
/// finder those documents themselves. Of several labels in one field a document needs one.
struct SpanQuery {
  std::optional<SpanFinder> finder;
  std::vector<std::string> labels;
};

/// docs/features.md defines the figures.
struct SpanFeature : FeatureSketch {
  double score = 0, precision = 0, recall = 0, lift = 0, coverage = 0;
  DescribedContext example;
  /// The precision again, where the spans are the documents of a label.
  std::optional<double> share;
};
MECHGRAPH_JSON_DERIVED(SpanFeature, FeatureSketch, score, precision, recall, lift, coverage, example, share)

struct SpanSearch {
  Index spans = 0, span_tokens = 0;
  double token_share = 0;
  std::vector<SpanFeature> features;
};
MECHGRAPH_JSON(SpanSearch, spans, span_tokens, token_share, features)

/// The `count` features that best tell the spans from the rest of the corpus, by the harmonic mean of precision and
/// recall. High-norm features come last. One pass over the activations, in memory that does not grow with them. Needs
/// no MPI.
SpanSearch search_spans(Catalog& catalog, SpanQuery query, Index count);

Document document_of(const SpanSearch& answer);

}  // namespace mechgraph

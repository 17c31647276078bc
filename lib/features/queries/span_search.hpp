#pragma once

#include "features/results/catalog.hpp"
#include "text/span_finder.hpp"

namespace mechgraph {

/// The stretches of a corpus that a search asks about: the matches in the documents that have the labels, or without a
/// finder those documents themselves. Of several labels in one field a document needs one.
struct SpanQuery {
  std::optional<SpanFinder> finder;
  std::vector<std::string> labels;
};

/// The `count` features that best tell the spans from the rest of the corpus, by the harmonic mean of precision and
/// recall. One pass over the activations, in memory that does not grow with them. Needs no MPI.
Json search_spans(Catalog& catalog, SpanQuery query, Index count);

std::string format_span_search(const Json& answer);

}  // namespace mechgraph

#include "features/queries/span_search.hpp"

#include <ranges>

#include "base/progress.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// A longer document of activations from elsewhere is searched in pieces.
constexpr Index searched_tokens = 2 * max_document_tokens;

LabelQuery label_query(const RunReader& run, const std::vector<std::string>& labels) {
  if (!labels.empty() && !run.sources) bad_input("{}. Activations from elsewhere have none", run.how_to_add("labels"));
  return {run.label_table(), labels};
}

/// Finds the spans, whole documents at a time, and numbers them.
class SpanMarker {
 public:
  SpanMarker(const RunReader& run, SpanQuery query)
      : run_(&run), finder_(std::move(query.finder)), wanted_(label_query(run, query.labels)) {
    if (finder_ && !run.vocabulary.is_known())
      bad_input("the activations came without a vocabulary.json, so they have no text to search");
  }

  /// For each token from `first` on the number of its span, or -1. It ends with a document.
  std::vector<Index> mark(ActivationReader& reader, Index first) {
    const Index end = std::min(first + searched_tokens, reader.tokens());
    const Slice slice = reader.read_tokens({first, end});
    std::vector<Index> bounds{first};
    std::ranges::copy_if(slice.document_starts, std::back_inserter(bounds), [&](Index start) { return start > first; });
    if (bounds.size() == 1 || end == reader.tokens()) bounds.push_back(end);
    std::vector<Index> marks(bounds.back() - first, -1);
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const Range place{bounds[i] - first, bounds[i + 1] - first};
      if (has_labels(bounds[i]))
        mark_document(std::span(slice.tokens).subspan(place.begin, place.size()),
                      std::span(marks).subspan(place.begin, place.size()));
    }
    return marks;
  }

  Index spans() const { return spans_; }
  Index tokens() const { return tokens_; }

 private:
  bool has_labels(Index position) const {
    return wanted_.is_empty() || wanted_.matches(run_->sources.value().at(position).labels);
  }

  /// A token is in a span if any of its bytes is, and stays with the first such span.
  void mark_document(std::span<const TokenId> tokens, std::span<Index> marks) {
    if (!finder_) {
      add_span(marks);
      return;
    }
    const Ragged<char> text = run_->vocabulary.spell(tokens);
    Index free = 0;
    for (const Range bytes : finder_->find({text.values.data(), text.values.size()})) {
      const Index first =
          std::max<Index>(std::ranges::upper_bound(text.offsets, bytes.begin) - text.offsets.begin() - 1, free);
      const Index end = std::ranges::lower_bound(text.offsets, bytes.end) - text.offsets.begin();
      if (end <= first) continue;
      add_span(marks.subspan(first, end - first));
      free = end;
    }
  }

  void add_span(std::span<Index> marks) {
    std::ranges::fill(marks, spans_++);
    tokens_ += std::ssize(marks);
  }

  const RunReader* run_;
  std::optional<SpanFinder> finder_;
  LabelQuery wanted_;
  Index spans_ = 0, tokens_ = 0;
};

/// One feature's positive activations, within the spans and in all.
struct SpanSums {
  void add(Event activation, Index span) {
    total += activation.value;
    if (span < 0) return;
    within += activation.value;
    ++tokens;
    spans += std::exchange(last_span, span) == span ? 0 : 1;
    if (activation.value > strongest.value) strongest = activation;
  }

  double total = 0, within = 0;
  Index tokens = 0, spans = 0;
  Index last_span = -1;
  Event strongest{0, 0};
};

std::vector<SpanSums> sum_over_spans(ActivationReader& reader, SpanMarker& marker) {
  std::vector<SpanSums> sums(reader.manifest().d_sae);
  Progress progress("search", "tokens", reader.tokens());
  for (Index first = 0; first < reader.tokens(); progress.update(first)) {
    const std::vector<Index> marks = marker.mark(reader, first);
    for (Index at = 0; at < std::ssize(marks); at += reader.stretch()) {
      const SparseCodes codes =
          reader.read_codes({first + at, first + std::min(at + reader.stretch(), std::ssize(marks))});
      for (Index i = 0; i < codes.rows(); ++i) {
        for (const auto& [feature, value] : codes[i]) {
          if (value > 0) sums[feature].add({first + at + i, value}, marks[at + i]);
        }
      }
    }
    first += std::ssize(marks);
  }
  return sums;
}

}  // namespace

SpanSearch search_spans(Catalog& catalog, SpanQuery query, Index count) {
  const bool is_of_labels = !query.finder;
  SpanMarker marker(catalog.run(), std::move(query));
  ContextDescriber contexts(catalog.run());
  const std::vector<SpanSums> sums = sum_over_spans(contexts.reader(), marker);
  const double share = static_cast<double>(marker.tokens()) / contexts.reader().tokens();
  const auto precision = [&](Index feature) { return sums[feature].within / sums[feature].total; };
  const auto recall = [&](Index feature) { return static_cast<double>(sums[feature].spans) / marker.spans(); };
  const auto score = [&](Index feature) { return 2 / (1 / precision(feature) + 1 / recall(feature)); };

  std::vector<FeatureId> ranked;
  for (FeatureId feature = 0; feature < std::ssize(sums); ++feature) {
    if (sums[feature].spans > 0) ranked.push_back(feature);
  }
  std::ranges::stable_sort(
      ranked, {}, [&](FeatureId feature) { return std::pair(catalog.run().is_high_norm(feature), -score(feature)); });
  SpanSearch answer{marker.spans(), marker.tokens(), share};
  for (const FeatureId feature : ranked | std::views::take(count)) {
    answer.features.push_back({catalog.describe(feature), score(feature), precision(feature), recall(feature),
                               precision(feature) / share, static_cast<double>(sums[feature].tokens) / marker.tokens(),
                               contexts.describe(feature, sums[feature].strongest)});
    if (is_of_labels) answer.features.back().share = precision(feature);
  }
  return answer;
}

Document document_of(const SpanSearch& answer) {
  if (answer.spans == 0) {
    return Document().text(
        "Nothing in the corpus matches. --text finds whole words in their letter case, and --regex any part.");
  }
  const bool is_of_labels = !answer.features.empty() && answer.features.front().share;
  Table table{{"feature", is_of_labels ? "share" : "precision", "recall", "lift", "name", "example"}};
  for (const SpanFeature& entry : answer.features) {
    table.push_back({std::to_string(entry.feature), percentage(entry.precision), percentage(entry.recall),
                     figure(entry.lift, 1), shortened(name_cell(entry), 32), format_context(entry.example, 24)});
  }
  return Document()
      .text(fmt::format("{} {}, with {} tokens ({:.3g}% of the corpus)", with_commas(answer.spans),
                        is_of_labels ? "documents" : "matches", with_commas(answer.span_tokens),
                        100 * answer.token_share))
      .table(table);
}

}  // namespace mechgraph

#include "features/profiles/event_words.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/random.hpp"
#include "features/graphs/excerpts.hpp"
#include "features/graphs/roles.hpp"
#include "features/graphs/vocabulary.hpp"
#include "load/text/words.hpp"

namespace mechgraph {
namespace {

/// A character of Japanese may take three tokens.
constexpr Index word_radius = 12;
constexpr std::size_t words_kept = 24;
/// How often a word occurs is counted at this many positions at most.
constexpr Index counted_positions = Index{1} << 18;

std::string word_in(const Window& window, const Vocabulary& vocabulary) {
  if (!vocabulary.is_known()) return vocabulary.text(window.tokens[window.center]);
  const Ragged<char> text = vocabulary.spell(window.tokens);
  return word_at({text.values.data(), text.values.size()}, text.range(window.center));
}

/// Every position, or one from each of a long corpus's equal stretches.
std::vector<Index> counted_sample(Index tokens) {
  std::vector<Index> sample(std::min(tokens, counted_positions));
  Random random(0, "word frequencies");
  for (Index i = 0; i < std::ssize(sample); ++i) {
    const Range stretch{tokens * i / std::ssize(sample), tokens * (i + 1) / std::ssize(sample)};
    sample[i] = stretch.begin + random.below(stretch.size());
  }
  return sample;
}

/// The words at some positions, and how common each is.
class WordsAt {
 public:
  /// Collective.
  WordsAt(const Communicator& comm, const Activations& activations, PositionSet positions) {
    const std::vector<Index> sample = counted_sample(activations.tokens());
    for (const Index position : sample) positions.add(position);
    positions_ = positions.rising();
    const Vocabulary vocabulary(activations.vocabulary());
    const Excerpts excerpts(comm, activations, positions, word_radius);
    std::unordered_map<std::string, std::int32_t> known;
    constexpr Index batch = 65'536;
    for (Index first = 0; first < std::ssize(positions_); first += batch) {
      std::vector<std::string> words(std::min(batch, std::ssize(positions_) - first));
#pragma omp parallel for
      for (Index i = 0; i < std::ssize(words); ++i)
        words[i] = word_in(excerpts.window(positions_[first + i], word_radius), vocabulary);
      for (const std::string& word : words) {
        numbers_.push_back(known.try_emplace(word, known.size()).first->second);
        if (numbers_.back() == std::ssize(texts_)) texts_.push_back(word);
      }
    }
    std::vector<Index> counts(texts_.size());
    for (const Index position : sample) ++counts[at(position)];
    // A word that the sample lacks counts as seen once.
    for (const Index count : counts)
      in_corpus_.push_back(static_cast<float>(std::max<Index>(count, 1)) / std::ssize(sample));
  }

  Index size() const { return std::ssize(texts_); }

  /// `tally` is scratch space for `size()` words.
  std::vector<Word> heaviest(const std::vector<Event>& events, Tally<WeightedToken>& tally) const {
    const std::vector<double> weights = event_weights(events, 2);
    for (std::size_t e = 0; e < weights.size(); ++e) {
      const std::int32_t word = at(events[e].position);
      if (weights[e] > 0 && !texts_[word].empty()) tally.add(word, weights[e] / std::ssize(weights));
    }
    std::vector<WeightedToken> ranked = tally.take();
    std::ranges::sort(ranked, [&](const auto& a, const auto& b) {
      return std::tie(b.count, texts_[a.token]) < std::tie(a.count, texts_[b.token]);
    });
    std::vector<Word> words;
    words.reserve(std::min(words_kept, ranked.size()));
    for (const auto [word, share] : ranked | std::views::take(words_kept))
      words.push_back({texts_[word], static_cast<float>(share), in_corpus_[word]});
    return words;
  }

 private:
  std::int32_t at(Index position) const {
    return numbers_[std::ranges::lower_bound(positions_, position) - positions_.begin()];
  }

  std::vector<Index> positions_;
  std::vector<std::int32_t> numbers_;
  /// By word.
  std::vector<std::string> texts_;
  std::vector<float> in_corpus_;
};

}  // namespace

void add_event_words(const Communicator& comm, const Activations& activations, const GraphFile& graphs, Index first,
                     std::vector<Profile>& profiles) {
  Range rows;
  PositionSet positions;
  comm.agree([&] {
    const std::vector<FeatureId> ids = graphs.feature_ids();
    const auto row_of = [&](Index id) { return std::ranges::lower_bound(ids, id) - ids.begin(); };
    rows = {row_of(first), row_of(first + std::ssize(profiles))};
    graphs.for_each_batch(rows, {.events = true}, [&](const auto& batch) { positions.add_events(batch); });
  });
  const WordsAt words(comm, activations, std::move(positions));
  const auto add = [&](const std::vector<FeatureGraph>& batch) {
#pragma omp parallel
    {
      Tally<WeightedToken> tally(words.size());
#pragma omp for schedule(dynamic, 16)
      for (const FeatureGraph& graph : batch) profiles[graph.id - first].words = words.heaviest(graph.events, tally);
    }
  };
  comm.agree([&] { graphs.for_each_batch(rows, {.events = true}, add); });
}

}  // namespace mechgraph

#include "features/profiles/event_words.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/random.hpp"
#include "features/graphs/excerpts.hpp"
#include "features/graphs/roles.hpp"
#include "text/words.hpp"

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

/// The words at some positions, by number.
class WordsAt {
 public:
  /// Collective.
  WordsAt(const Communicator& comm, const Activations& activations, const PositionSet& positions)
      : positions_(positions.rising()) {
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
  }

  std::int32_t operator[](Index position) const {
    return numbers_[std::ranges::lower_bound(positions_, position) - positions_.begin()];
  }
  const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<Index> positions_;
  std::vector<std::int32_t> numbers_;
  std::vector<std::string> texts_;
};

}  // namespace

std::vector<std::vector<Word>> event_words(const Communicator& comm, const Activations& activations,
                                           const std::vector<FeatureGraph>& mine) {
  const std::vector<Index> sample = counted_sample(activations.tokens());
  PositionSet positions(mine);
  for (const Index position : sample) positions.add(position);
  const WordsAt words(comm, activations, positions);
  const std::vector<std::string>& texts = words.texts();
  std::vector<Index> counts(texts.size());
  for (const Index position : sample) ++counts[words[position]];

  std::vector<std::vector<Word>> all(mine.size());
#pragma omp parallel
  {
    Tally<WeightedToken> tally(std::ssize(texts));
#pragma omp for schedule(dynamic, 16)
    for (std::size_t i = 0; i < mine.size(); ++i) {
      const std::vector<double> weights = event_weights(mine[i].events, 2);
      for (std::size_t e = 0; e < weights.size(); ++e) {
        const std::int32_t word = words[mine[i].events[e].position];
        if (weights[e] > 0 && !texts[word].empty()) tally.add(word, weights[e] / std::ssize(weights));
      }
      std::vector<WeightedToken> ranked = tally.take();
      std::ranges::sort(ranked, [&](const auto& a, const auto& b) {
        return std::tie(b.count, texts[a.token]) < std::tie(a.count, texts[b.token]);
      });
      // A word that the sample lacks counts as seen once.
      for (const auto [word, share] : ranked | std::views::take(words_kept))
        all[i].push_back({texts[word], static_cast<float>(share),
                          static_cast<float>(std::max<Index>(counts[word], 1)) / std::ssize(sample)});
    }
  }
  return all;
}

}  // namespace mechgraph

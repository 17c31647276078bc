#pragma once

#include "features/activations/blocks.hpp"
#include "features/motifs/lexicon.hpp"
#include "features/motifs/parts.hpp"

namespace mechgraph {

/// A place among the symbols of a `MotifText`.
using Slot = std::int32_t;

/// A positive activation of a feature or a group.
struct Hit {
  Slot slot;
  float value;
};

/// The text that motifs are made from: the corpus, or a random sample of a large one. It is cut into short stretches,
/// which lie part by part in a random order, so that the beginning of a part is a sample of it. Each stretch comes
/// after the `motif_reach` symbols that stood before it. Every rank has the same text.
class MotifText {
 public:
  struct Stretch {
    /// The stretch's positions in the corpus.
    Range positions;
    /// The hash of the stretch's `TextBlock`.
    std::uint64_t block;
    Slot first = 0;

    Range slots() const { return {first, first + positions.size()}; }
  };

  static constexpr Index default_most_tokens = Index{1} << 23;

  /// Collective: two passes over the tokens, and one over the activations unless `alike` is given.
  MotifText(const Communicator& comm, const Activations& activations, Index seed, std::optional<AlikeTokens> alike = {},
            Index most_tokens = default_most_tokens);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Lexicon& lexicon() const { return lexicon_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }
  /// The stretch's symbols, after the `motif_reach` symbols before it.
  std::span<const Symbol> symbols_of(const Stretch& stretch) const {
    return std::span(symbols_).subspan(stretch.first - motif_reach, motif_reach + stretch.positions.size());
  }
  Index corpus_tokens() const { return corpus_tokens_; }

  std::span<const Stretch> stretches(Part part) const { return stretches_[static_cast<Index>(part)]; }
  /// The fewest stretches from the part's beginning that hold `tokens` tokens, or all of them.
  std::span<const Stretch> beginning(Part part, double tokens) const;
  /// For each of some consecutive positions of the corpus its slot, or -1.
  std::vector<Slot> slots_of(Range positions) const;
  const Stretch& stretch_at(Slot slot) const;
  Part part_at(Slot slot) const {
    return static_cast<Part>(std::ranges::upper_bound(part_ends_, slot) - part_ends_.begin());
  }

  /// The slots in `Part::fit` at which `Lexicon::word_of` is this item, rising.
  std::span<const Slot> occurrences(ItemId word) const { return occurrences_[word]; }
  /// The share of the tokens in `Part::fit` that match the item.
  float frequency(ItemId item) const { return frequencies_[item]; }

 private:
  void plan(const std::vector<TextBlock>& blocks, Index seed, Index most_tokens);
  void read(const Communicator& comm, const Activations& activations);
  void index();
  /// The rising positions of a few occurrences of each of the commoner tokens, in `Part::fit`.
  std::vector<Index> first_occurrences() const;

  Vocabulary vocabulary_;
  Lexicon lexicon_;
  Index corpus_tokens_;
  /// By part.
  Ragged<Stretch> stretches_;
  std::vector<Index> part_ends_;
  std::vector<Stretch> by_position_;
  std::vector<Symbol> symbols_;
  Ragged<Slot> occurrences_;
  std::vector<float> frequencies_;
};

/// What is known of one feature or group in one part of a text.
struct PartHits {
  std::span<const MotifText::Stretch> stretches;
  /// All hits within `stretches`, by slot.
  std::span<const Hit> hits;
};

inline Index tokens_in(std::span<const MotifText::Stretch> stretches) {
  if (stretches.empty()) return 0;
  return stretches.back().slots().end - stretches.front().first - (std::ssize(stretches) - 1) * motif_reach;
}

/// Visits the items that a symbol matches.
template <typename Visit>
void for_each_item(const Lexicon& lexicon, Symbol symbol, const Visit& visit) {
  for (const ItemId item : lexicon.items_of(symbol.token)) {
    if (item >= 0) visit(item);
  }
  for (ItemKinds rest = symbol.kinds & ~counted_bit; rest != 0; rest &= rest - 1) visit(std::countr_zero(rest));
}

}  // namespace mechgraph

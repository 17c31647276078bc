#pragma once

#include "features/graphs/roles.hpp"
#include "features/motifs/motif_text.hpp"
#include "features/motifs/rules.hpp"

namespace mechgraph {

/// A few thousand tokens that stand for all of a text in the search for one motif: those at which the feature is
/// active, and a weighted sample of the others. That sample is densest where the feature's own words stand without it.
struct MotifSample {
  struct Row {
    /// How many tokens the row stands for, and that number times its activation.
    float tokens, sum;
  };
  /// An atom that a motif could use.
  struct Candidate : Rules::Atom {
    /// The share of all tokens at which it is sure to match, although the sample may have missed those.
    float least_share;
    /// From 0 to 1. Low for a candidate that is seen in few documents, and so is unlikely to hold in others.
    float trust;
  };

  std::vector<Row> rows;
  std::vector<Candidate> candidates;
  /// The rows at which each candidate matches.
  Ragged<std::int32_t> matching;
};

/// Draws samples from one text, which must outlive it. Each thread needs its own.
class Sampler {
 public:
  explicit Sampler(const MotifText& text);

  /// `evidence` is from `Part::fit`, and has at least one hit. The sample is valid until the next call.
  const MotifSample& draw(const PartHits& evidence);

 private:
  /// An item at the place whose candidates are being listed.
  struct Seen {
    ItemId item;
    std::int32_t rows = 0;
    /// `stretches` counts the stretches in which the item has hits.
    std::int32_t stretches = 0, last_stretch = -1;
    /// Where its next row goes in `matching`, or -1.
    Index next = -1;
  };

  ItemId word_at(Slot slot) const { return lexicon_->word_of(text_->symbols()[slot].token); }

  void draw_rows(std::span<const MotifText::Stretch> stretches);
  /// The tokens, `back` before the hits, whose classes of alike tokens are worth a try.
  void choose_anchors(int back);
  /// Adds about `count` slots before `end` that have, `back` tokens earlier, a word of the hits or of those classes.
  void draw_by_word(Slot end, int back, double count);

  void add_candidates_at(ItemPlace place);
  void add_recent_candidates();
  void see(ItemId item, std::int32_t row);
  bool is_worth_trying(const Seen& seen) const;
  MotifSample::Candidate as_candidate(const Seen& seen, ItemPlace place) const;
  void add_seen(ItemPlace place);

  const MotifText* text_;
  const Lexicon* lexicon_;
  std::span<const Hit> hits_;
  MotifSample sample_;
  /// Each row's slot. The hits come first.
  std::vector<Slot> slots_;
  std::vector<std::int32_t> stretch_of_hit_;
  std::vector<bool> is_hit_;
  Tally<WeightedToken> sums_;

  // For the token itself, and for the one before it.
  std::array<std::vector<TokenId>, 2> anchors_;
  std::array<std::vector<WeightedToken>, 2> drawn_words_;
  /// By word, from -1: the share of its occurrences that are drawn.
  std::array<std::vector<float>, 2> rates_;

  /// By item: its place in `seen_`, or -1.
  std::vector<std::int32_t> seen_at_;
  std::vector<Seen> seen_;
  /// Pairs of a place in `seen_` and a row.
  std::vector<std::array<std::int32_t, 2>> found_;
  /// Scratch space by item or token, from -1. It is 0 between calls.
  std::vector<std::uint64_t> bits_;
};

}  // namespace mechgraph

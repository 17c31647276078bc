#pragma once

#include "features/motifs/rules.hpp"

namespace mechgraph {

/// Finds where the items of one motif after another match. Each thread needs its own.
class MotifMatcher {
 public:
  /// The lexicon must outlive it.
  explicit MotifMatcher(const Lexicon& lexicon) : lexicon_(&lexicon), of_token_(lexicon.tokens() + 1) {}

  void load(const Rules& rules);
  /// The items that match at each symbol but the first `motif_reach`. Where no head matches, so that the motif predicts
  /// 0, no bit is set. The result is valid until the next call.
  std::span<const Matches> match(std::span<const Symbol> symbols);

 private:
  const Lexicon* lexicon_;
  std::array<Matches, place_count> of_place_{};
  Matches heads_ = 0;
  /// For each token from -1 on, the items that it matches, wherever they are looked for.
  std::vector<Matches> of_token_;
  std::vector<ItemId> marked_;
  /// As `of_token_`, for each byte of a symbol's kinds.
  std::array<std::array<Matches, 256>, 2> of_kinds_{};
  std::vector<Matches> own_, found_;
};

}  // namespace mechgraph

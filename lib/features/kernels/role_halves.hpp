#pragma once

#include "features/activations/blocks.hpp"
#include "features/graphs/roles.hpp"
#include "features/kernels/kernels.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"

// The halves are made of `TextBlock`s, each of which gets its half from a hash of its tokens and the seed. So copies of
// a document fall into one half, and a single book has two. A feature that fires in only one block cannot beat chance.
//
// The root in the similarity is Spearman's correction for attenuation, in which an own similarity counts as at least
// 0.05. Without it, the features with the most events would be everyone's neighbours.
//
// A decoy has a feature's events at random positions. There are 1,024 decoys, or 32 for each feature if that is fewer.
// A feature's p-value is the share of decoys whose own similarity is as high.
//
// Kernel PCA, `kernel.save`, `compare` and the paper's studies use the cosine of the whole role maps instead.

namespace mechgraph {

/// The events of this rank's rows of a map. The ranks' rows rise in rank order.
struct RankEvents {
  /// Visits the graphs a batch at a time, with the batch's first row.
  void for_each_batch(const std::function<void(Index, const std::vector<FeatureGraph>&)>& visit) const;

  Range rows;
  /// Gives the graphs of a range within `rows`. Only their events are used.
  std::function<std::vector<FeatureGraph>(Range)> read;
};

/// A token in a role, in one half of the text.
struct HalfKey {
  static constexpr Index parts = 2 * std::ssize(role_names);

  static HalfKey of(std::int64_t number) {
    return {static_cast<TokenId>(number / parts), static_cast<Role>(number % parts / 2), number % 2};
  }
  Index part() const { return 2 * static_cast<Index>(role) + half; }
  /// Its key in a crossed map.
  std::int32_t number() const { return static_cast<std::int32_t>(token * parts + part()); }

  TokenId token;
  Role role;
  Index half;
};

/// A role's length in the map of one half. `before` and `after` have half of their entries there, and half of their
/// squared length.
double length_in_half(Role role);

/// An event's window, clipped to its block of text, so that no token is read in both halves.
struct HalfWindow : Window {
  Index half;
};

/// Each feature's role map in each of two halves of the text, A and B. The similarity of two rows of `map` is
/// (Ai.Bj + Bi.Aj) / 2 / sqrt(Ai.Bi Aj.Bj). No window is on both sides of a product, so features do not become alike
/// by merely firing together. What it is given must outlive it.
class RoleHalves {
 public:
  /// Collective: two passes over the tokens.
  RoleHalves(const Communicator& comm, const Activations& activations, RankEvents events, const KernelInputs& inputs);

  /// By `HalfKey`. The row of a feature whose own similarity is not above `chance` is empty.
  const PackedMap& map() const { return map_; }
  /// By row: Ai.Bi.
  const std::vector<float>& own_similarity() const { return own_similarity_; }
  /// The highest own similarity that may be chance, as features at random positions tell.
  float chance() const { return chance_; }

  /// Collective. For each neighbour, the `count` entries that add most to its similarity, by `role_key`. They are
  /// padded with entries of value 0.
  std::vector<MapEntry> reasons(const NeighborLists& neighbors, Index count) const;

  const RankEvents& events() const { return events_; }
  const KernelInputs& inputs() const { return *inputs_; }
  const TokenFrequencies& frequencies() const { return frequencies_; }
  /// `position` is that of one of `events`.
  HalfWindow window(Index position) const;

 private:
  /// Keyed by `HalfKey::number`.
  using Row = std::vector<PackedMap::Entry>;
  struct Scratch;

  /// A feature's row of the map, and its own similarity.
  std::pair<Row, float> build_row(const std::vector<Event>& events, Scratch& scratch) const;
  /// The events with their values kept, moved to distinct positions that are drawn from `pool_`.
  std::vector<Event> scattered(std::vector<Event> events, Index decoy) const;
  /// Collective. Builds `map_` from the ranks' rows, and consumes `mine`.
  void pack(std::vector<Row>& mine);

  Communicator comm_;
  RankEvents events_;
  const KernelInputs* inputs_;
  TokenFrequencies frequencies_;
  std::vector<TextBlock> blocks_;
  /// Random positions of the corpus, the same on every rank.
  std::vector<Index> pool_;
  Excerpts excerpts_;
  std::vector<float> own_similarity_;
  float chance_ = 0;
  PackedMap map_ = PackedMap::crossed();
};

}  // namespace mechgraph

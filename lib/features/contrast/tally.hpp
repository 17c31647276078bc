#pragma once

#include "engine/statistics/stratified.hpp"
#include "features/contrast/design.hpp"
#include "features/documents/pooling.hpp"

namespace mechgraph {

/// What is counted. A *subject* is a feature, or after all features a family. An *item* is a subject's firing at all,
/// or after all of those its firing strongly.
struct Items {
  Index features() const { return std::ssize(highest); }
  Index subjects() const { return features() + families; }
  Index size() const { return 2 * subjects(); }

  /// By feature: its highest activation, and its family.
  std::vector<float> highest;
  Labels family_of;
  Index families = 0;
  /// An activation is strong above this share of its feature's highest.
  double strong = 0;
};

/// An item's strongest activation in a document.
struct ItemFiring {
  /// As a share of the feature's highest; 0 for none. For an item of strong firing it is a random number instead, so
  /// that its examples are typical of what makes a side differ, and not that side's extremes.
  float strength = 0;
  float value = 0;
  FeatureId feature = 0;
  std::int32_t item = 0;
  Index position = 0;
};

/// In how many documents of each side and stratum each item fires.
class ContrastTally {
 public:
  static constexpr Index examples_per_side = 3;

  /// Collective: one pass over each run's activations. The design and the items must outlive it.
  ContrastTally(const Communicator& comm, const std::vector<const StoredDocuments*>& runs, const ContrastDesign& design,
                const Items& items);

  Index documents(Index item, Index side) const;
  Index activations(Index feature, Index side) const { return activations_[side * items_->features() + feature]; }
  /// With the true sides, or with the control's.
  std::vector<FourfoldTable> tables(Index item, bool is_shuffled) const;
  /// Collective. Those of the highest `strength`, each in another document. Of pairs, only those in which the other
  /// side is silent.
  std::vector<ItemFiring> examples(const Communicator& comm, Index item, Index side) const;

 private:
  void count_documents(const Communicator& comm, const StoredDocuments& run, const std::vector<Placement>& placements);
  void count_pairs(const Communicator& comm, const std::vector<const StoredDocuments*>& runs);
  /// The items that fire in a document of that side. It counts their activations.
  void find_firings(std::span<const Pooled> pooled, Index side, std::vector<ItemFiring>& firings);
  void add(std::span<const ItemFiring> firings, Placement placement);
  /// `sides_firing` is scratch space by item, which is 0 before and after.
  void add_pair(const std::array<std::vector<ItemFiring>, 2>& firings, Placement pair,
                std::vector<std::int8_t>& sides_firing);
  Index row_of(Placement placement) const {
    return (4 * placement.stratum + 2 * placement.side + placement.shuffled) * items_->size();
  }

  const ContrastDesign* design_;
  const Items* items_;
  /// [strata, side, shuffled side, items]
  std::vector<std::int32_t> counts_;
  /// [side, features]
  std::vector<Index> activations_;
  /// [side, items], the strongest first. They are only of this rank's documents.
  std::vector<std::array<ItemFiring, examples_per_side>> examples_;
  /// The strength of the last of each of those, apart so that it stays in the cache.
  std::vector<float> weakest_;
  /// By family, for the document at hand.
  std::vector<ItemFiring> of_family_;
};

}  // namespace mechgraph

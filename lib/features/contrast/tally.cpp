#include "features/contrast/tally.hpp"

#include <ranges>

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "base/random.hpp"

namespace mechgraph {
namespace {

/// The order of examples, which does not depend on the ranks.
bool is_stronger(const ItemFiring& a, const ItemFiring& b) {
  return std::tie(b.strength, a.position, a.feature) < std::tie(a.strength, b.position, b.feature);
}

}  // namespace

ContrastTally::ContrastTally(const Communicator& comm, const std::vector<const StoredDocuments*>& runs,
                             const ContrastDesign& design, const Items& items)
    : design_(&design), items_(&items), of_family_(items.families) {
  comm.agree([&] {
    const Index cells = 4 * std::ssize(design.strata) * items.size();
    Budget{memory_left(), "the memory that is left"}.less(cells * Index{sizeof(std::int32_t)},
                                                          "a count for each feature and length of documents");
    counts_.resize(cells);
    activations_.resize(2 * items.features());
    examples_.resize(2 * items.size());
    weakest_.resize(2 * items.size());
  });
  if (design.paired) {
    count_pairs(comm, runs);
  } else {
    for (std::size_t run = 0; run < runs.size(); ++run) count_documents(comm, *runs[run], design.placements[run]);
  }
  comm.sum_in_place(counts_);
  comm.sum_in_place(activations_);
}

void ContrastTally::count_documents(const Communicator& comm, const StoredDocuments& run,
                                    const std::vector<Placement>& placements) {
  const Range mine = run.share(comm);
  DocumentPooler pooler = comm.agreed([&] { return DocumentPooler(run, mine); });
  comm.agree([&] {
    Progress progress("contrast", "documents", mine.size() * comm.size());
    std::vector<ItemFiring> firings;
    for (Index document = mine.begin; document < mine.end; ++document, progress.advance(comm.size())) {
      const std::span<const Pooled> pooled = pooler.next(design_->longest);
      const Placement placement = placements[document];
      if (placement.side < 0) continue;
      find_firings(pooled, placement.side, firings);
      add(firings, placement);
    }
  });
  pooler.verify(comm);
}

void ContrastTally::count_pairs(const Communicator& comm, const std::vector<const StoredDocuments*>& runs) {
  const Range mine = runs.front()->share(comm);
  auto poolers =
      comm.agreed([&] { return std::array{DocumentPooler(*runs[0], mine), DocumentPooler(*runs[1], mine)}; });
  comm.agree([&] {
    Progress progress("contrast", "documents", mine.size() * comm.size());
    std::array<std::vector<ItemFiring>, 2> firings;
    std::vector<std::int8_t> sides_firing(items_->size());
    for (Index document = mine.begin; document < mine.end; ++document, progress.advance(comm.size())) {
      const std::array pooled{poolers[0].next(design_->longest), poolers[1].next(design_->longest)};
      const Placement pair = design_->placements.front()[document];
      if (pair.side < 0) continue;
      for (const Index side : {0, 1}) find_firings(pooled[side], side, firings[side]);
      add_pair(firings, pair, sides_firing);
    }
  });
  for (const DocumentPooler& pooler : poolers) pooler.verify(comm);
}

void ContrastTally::add_pair(const std::array<std::vector<ItemFiring>, 2>& firings, Placement pair,
                             std::vector<std::int8_t>& sides_firing) {
  for (const ItemFiring& firing : std::views::join(firings)) ++sides_firing[firing.item];
  for (std::int8_t side = 0; side < 2; ++side) {
    const auto shuffled = static_cast<std::int8_t>(side ^ pair.shuffled);
    for (const ItemFiring& firing : firings[side])
      add({&firing, 1}, {side, shuffled, sides_firing[firing.item] == 2 ? Placement::unmatched : pair.stratum});
  }
  for (const ItemFiring& firing : std::views::join(firings)) sides_firing[firing.item] = 0;
}

void ContrastTally::find_firings(std::span<const Pooled> pooled, Index side, std::vector<ItemFiring>& firings) {
  const Items& items = *items_;
  Index* const activations = &activations_[side * items.features()];
  firings.clear();
  std::vector<std::int32_t> families;
  for (const Pooled& each : pooled) {
    const ItemFiring firing{each.peak / items.highest[each.feature], each.peak, each.feature, each.feature,
                            each.position};
    activations[each.feature] += each.count;
    firings.push_back(firing);
    const std::int32_t family = items.family_of[each.feature];
    if (family == unassigned || !is_stronger(firing, of_family_[family])) continue;
    if (std::exchange(of_family_[family], firing).strength == 0) families.push_back(family);
  }
  for (const std::int32_t family : families)
    firings.emplace_back(std::exchange(of_family_[family], {})).item =
        static_cast<std::int32_t>(items.features() + family);
  for (std::size_t i = 0, count = firings.size(); i < count; ++i) {
    ItemFiring firing = firings[i];
    if (firing.strength <= items.strong) continue;
    firing.item += static_cast<std::int32_t>(items.subjects());
    firing.strength = static_cast<float>(1 + (mix_bits(firing.position * items.size() + firing.item) >> 40));
    firings.push_back(firing);
  }
}

void ContrastTally::add(std::span<const ItemFiring> firings, Placement placement) {
  std::int32_t* const counts = &counts_[row_of(placement)];
  for (const ItemFiring& firing : firings) ++counts[firing.item];
  if (design_->paired && placement.stratum == Placement::unmatched) return;
  const Index first = placement.side * items_->size();
  for (const ItemFiring& firing : firings) {
    if (firing.strength <= weakest_[first + firing.item]) continue;
    std::array<ItemFiring, examples_per_side>& best = examples_[first + firing.item];
    best.back() = firing;
    std::ranges::sort(best, is_stronger);
    weakest_[first + firing.item] = best.back().strength;
  }
}

Index ContrastTally::documents(Index item, Index side) const {
  Index sum = 0;
  for (Index stratum = 0; stratum < std::ssize(design_->strata); ++stratum) {
    const Index first = (4 * stratum + 2 * side) * items_->size() + item;
    sum += counts_[first] + counts_[first + items_->size()];
  }
  return sum;
}

std::vector<FourfoldTable> ContrastTally::tables(Index item, bool is_shuffled) const {
  std::vector<FourfoldTable> all;
  for (Index stratum = 1; stratum < std::ssize(design_->strata); ++stratum) {
    const auto count = [&](Index row) { return counts_[(4 * stratum + row) * items_->size() + item]; };
    all.push_back({design_->strata[stratum][0], design_->strata[stratum][1], count(0) + count(is_shuffled ? 2 : 1),
                   count(3) + count(is_shuffled ? 1 : 2)});
  }
  if (!design_->paired) return all;
  return {{1, 1, 1, 0, all.front().hits}, {1, 1, 0, 1, all.front().hits_against}};
}

std::vector<ItemFiring> ContrastTally::examples(const Communicator& comm, Index item, Index side) const {
  const auto& mine = examples_[side * items_->size() + item];
  std::vector<ItemFiring> all = comm.all_gather(std::vector(mine.begin(), mine.end()));
  std::ranges::sort(all, is_stronger);
  all.resize(examples_per_side);
  std::erase_if(all, [](const ItemFiring& firing) { return firing.strength == 0; });
  return all;
}

}  // namespace mechgraph

// A study that the paper lacks: whether a kernel says the same of a feature on the even documents as on the odd ones.

#include "base/strings.hpp"
#include "features/kernels/role_halves.hpp"
#include "features/studies/other_corpus.hpp"
#include "features/studies/study.hpp"
#include "job/ranks/pieces.hpp"
#include "similarity/consensus.hpp"
#include "similarity/search.hpp"

namespace mechgraph {
namespace {

/// A feature is firmly in its family if it is with at least this much of it.
constexpr double firm_membership = 0.6;

template <typename T>
using ByHalf = std::array<T, 2>;

/// How often a feature's even graph finds its own odd graph first, or among the first ten. A tie is a miss.
std::pair<double, double> retrieval(const GraphKernel& kernel, const ByHalf<FeatureMap>& maps) {
  const Kernel across(maps[0], maps[1], kernel.normalization);
  std::vector<Index> places(across.rows());
  across.visit_rows({0, across.rows()}, [&](Index row, std::span<const float> values) {
    const float own = values[row];
    places[row] = std::ranges::count_if(values, [own](float value) { return value >= own; });
  });
  const auto share_within = [&](Index first) {
    return static_cast<double>(std::ranges::count_if(places, [&](Index p) { return p <= first; })) / across.rows();
  };
  return {share_within(1), share_within(10)};
}

/// Of the even half's neighbours, the share that the odd half has too.
double neighbor_overlap(const NeighborLists& even, const NeighborLists& odd) {
  Index shared = 0;
  Index all = 0;
  for (Index row = 0; row < even.rows(); ++row) {
    for (const Neighbor& neighbor : even[row]) {
      if (neighbor.item < 0) continue;
      ++all;
      shared += std::ranges::count(odd[row], neighbor.item, &Neighbor::item);
    }
  }
  return static_cast<double>(shared) / std::max<Index>(all, 1);
}

/// What one half of the corpus says of the features.
struct Grouping {
  NeighborLists neighbors;
  /// The families that are found without resamples.
  Labels families;
  /// Only for `role`, with resamples.
  Families consensus;
};

/// Collective. `mine` is this rank's share of the half's graphs. The half is halved again, as a run's corpus is.
Grouping group_by_role(const StudiedRun& studied, const Activations& half, const std::vector<FeatureGraph>& mine) {
  const Communicator& comm = studied.comm;
  const RunSettings& run = studied.run.settings;
  const std::vector<Index> counts = comm.all_gather_value(std::ssize(mine));
  const Index first = std::reduce(counts.begin(), counts.begin() + comm.rank());
  const auto read = [&](Range rows) {
    return std::vector(mine.begin() + (rows.begin - first), mine.begin() + (rows.end - first));
  };
  const RoleHalves quarters(comm, half, {{first, first + std::ssize(mine)}, read}, studied.inputs);
  const NeighborLists candidates =
      find_neighbors(comm, quarters.map(), {family_candidates(quarters.map().rows(), run.family), run.seed}).lists;
  const FamilySettings plain{.resolution = run.family.resolution, .resamples = 0};
  return {candidates.nearest(neighbor_count), role_families(comm, quarters, candidates, plain, run.seed).labels,
          run.family.resamples > 0 ? role_families(comm, quarters, candidates, run.family, run.seed) : Families()};
}

Grouping group_by_kernel(const RunSettings& run, const GraphKernel& kernel, const FeatureMap& map) {
  const PackedMap packed(map, kernel.normalization);
  const NeighborLists neighbors = find_neighbors(Communicator::self(), packed, {.seed = run.seed}).lists;
  return {neighbors, plain_families(neighbors, run.family, run.seed).labels};
}

std::vector<Index> assigned_in_both(const Labels& a, const Labels& b) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(a); ++row) {
    if (a[row] != unassigned && b[row] != unassigned) rows.push_back(row);
  }
  return rows;
}

double ari_among(const std::vector<Index>& rows, const Labels& a, const Labels& b) {
  return rows.size() < 2 ? NAN : adjusted_rand_index(subset(a, rows), subset(b, rows));
}

StabilityOfKernel compare_halves(const StudiedRun& studied, const GraphKernel& kernel, const ByHalf<FeatureMap>& maps,
                                 const ByHalf<Grouping>& groupings) {
  const auto [first, first_ten] = retrieval(kernel, maps);
  const auto& [even, odd] = groupings;
  return {first, first_ten, neighbor_overlap(even.neighbors, odd.neighbors),
          adjusted_rand_index(studied.cluster(kernel, maps[0]), studied.cluster(kernel, maps[1])),
          ari_among(assigned_in_both(even.families, odd.families), even.families, odd.families)};
}

/// The run's own families, each with how well the halves' families find it again. `rows` are the halves' features.
std::vector<RecoveredFamily> recovered_families(const Families& own, const std::vector<Index>& rows,
                                                const ByHalf<Families>& halves) {
  const Labels labels = subset(own.labels, rows);
  const std::vector<double> recovered = group_stability(labels, {halves[0].labels, halves[1].labels});
  const std::vector<std::vector<Index>> members = members_of(labels);
  std::vector<RecoveredFamily> list;
  const std::vector<std::vector<Index>> whole = members_of(own.labels);
  for (Index family = 0; family < std::ssize(members); ++family) {
    if (members[family].empty()) continue;
    list.push_back({family, own.names.at(family), std::ssize(whole[family]),
                    own.stability.empty() ? NAN : own.stability.at(family), recovered[family]});
  }
  return list;
}

ConsensusOfHalves compare_consensus(const ByHalf<Families>& halves, double plain_ari) {
  const std::vector<Index> assigned = assigned_in_both(halves[0].labels, halves[1].labels);
  std::vector<Index> firm = assigned;
  std::erase_if(firm, [&](Index row) {
    return std::min(halves[0].membership[row], halves[1].membership[row]) < firm_membership;
  });
  const auto ari_of = [&](const std::vector<Index>& rows) {
    return ari_among(rows, halves[0].labels, halves[1].labels);
  };
  return {ari_of(assigned),
          plain_ari,
          static_cast<double>(assigned.size()) / std::ssize(halves[0].labels),
          {halves[0].size(), halves[1].size()},
          std::ssize(firm),
          ari_of(firm)};
}

}  // namespace

Json compute_stability(StudiedRun& studied, StudyHeader& header, const DeviceMaker& /*device*/) {
  const RunSettings& run = studied.run.settings;
  const Activations whole = studied.activations();
  if (whole.manifest().total().documents < 2) return skip(header, "its corpus is one document, and has no two halves");
  const ByHalf<OtherCorpus> halves{OtherCorpus(studied, whole.half(0)), OtherCorpus(studied, whole.half(1))};
  std::vector<Index> rows;
  std::ranges::set_intersection(halves[0].eligible_rows(), halves[1].eligible_rows(), std::back_inserter(rows));
  if (rows.empty()) return skip(header, "none of its features is eligible in both halves of the corpus");
  const ByHalf<std::vector<FeatureGraph>> graphs{halves[0].graphs(rows), halves[1].graphs(rows)};

  const std::vector<const GraphKernel*> kernels = graph_kernels(studied.settings.kernels);
  ByHalf<Grouping> by_role;
  if (std::ranges::count(kernels, &find_kernel(role_kernel)) > 0) {
    for (const int half : {0, 1}) by_role[half] = group_by_role(studied, halves[half].activations(), graphs[half]);
  }
  const auto compare = [&](Index k, const ByHalf<FeatureMap>& maps) {
    const GraphKernel& kernel = *kernels[k];
    if (kernel.name == role_kernel) return compare_halves(studied, kernel, maps, by_role);
    return compare_halves(studied, kernel, maps,
                          {group_by_kernel(run, kernel, maps[0]), group_by_kernel(run, kernel, maps[1])});
  };
  const std::vector<Json> pieces = spread_pieces(
      studied.comm, "stability", std::ssize(kernels),
      [&](Index k) { return std::array{studied.map(*kernels[k], graphs[0]), studied.map(*kernels[k], graphs[1])}; },
      compare);
  StabilityStudy result{by_kernel<StabilityOfKernel>(kernels, pieces),
                        std::ssize(rows),
                        {halves[0].activations().tokens(), halves[1].activations().tokens()}};
  if (run.family.resamples == 0 || !result.kernels.contains(role_kernel)) return result;

  const ByHalf<Families> families{by_role[0].consensus, by_role[1].consensus};
  double& families_ari = result.kernels.at(role_kernel).families_ari;
  ConsensusOfHalves& consensus = result.consensus.emplace(compare_consensus(families, families_ari));
  families_ari = consensus.ari;
  if (studied.run.has_map(role_kernel)) {
    const Families own = studied.comm.agreed([&] { return studied.run.map(role_kernel).families; });
    consensus.families = recovered_families(own, rows, families);
  }
  return result;
}

}  // namespace mechgraph

// Ours: whether a kernel says the same of a feature on the even documents as on the odd ones.

#include "base/strings.hpp"
#include "features/studies/other_corpus.hpp"
#include "features/studies/study.hpp"
#include "parallel/pieces.hpp"
#include "similarity/consensus.hpp"
#include "similarity/search.hpp"

namespace mechgraph {
namespace {

/// A feature is firmly in its family if it is with at least this much of it.
constexpr double firm_membership = 0.6;

template <typename T>
using ByHalf = std::array<T, 2>;

/// How often a feature's even graph finds its own odd graph first, or among the first ten. A tie is a miss.
Json retrieval(const GraphKernel& kernel, const ByHalf<FeatureMap>& maps) {
  const Kernel across(maps[0], maps[1], kernel.normalization);
  std::vector<Index> places(across.rows());
  across.visit_rows({0, across.rows()}, [&](Index row, std::span<const float> values) {
    const float own = values[row];
    places[row] = std::ranges::count_if(values, [own](float value) { return value >= own; });
  });
  const auto share_within = [&](Index first) {
    return static_cast<double>(std::ranges::count_if(places, [&](Index p) { return p <= first; })) / across.rows();
  };
  return {{"first", share_within(1)}, {"first_ten", share_within(10)}};
}

/// Of the even half's neighbours, the share that the odd half has too.
double neighbor_overlap(const ByHalf<NeighborLists>& lists) {
  Index shared = 0;
  Index all = 0;
  for (Index row = 0; row < lists[0].rows(); ++row) {
    for (const Neighbor& neighbor : lists[0][row]) {
      if (neighbor.item < 0) continue;
      ++all;
      shared += std::ranges::count(lists[1][row], neighbor.item, &Neighbor::item);
    }
  }
  return static_cast<double>(shared) / std::max<Index>(all, 1);
}

Json compare_halves(const Subject& subject, const GraphKernel& kernel, const ByHalf<FeatureMap>& maps) {
  const RunSettings& run = subject.run.settings;
  ByHalf<NeighborLists> neighbors;
  ByHalf<Labels> clusters;
  ByHalf<Labels> families;
  for (const int half : {0, 1}) {
    const PackedMap packed(maps[half], kernel.normalization);
    neighbors[half] = find_neighbors(Communicator::self(), packed, {.seed = run.seed}).lists;
    clusters[half] = subject.cluster(kernel, maps[half]);
    families[half] = plain_families(neighbors[half], run.family, run.seed).labels;
  }
  Json result = retrieval(kernel, maps);
  result.update({{"neighbor_overlap", neighbor_overlap(neighbors)},
                 {"clusters_ari", adjusted_rand_index(clusters[0], clusters[1])},
                 {"families_ari", adjusted_rand_index(families[0], families[1])}});
  return result;
}

/// The run's own families, each with how well the halves' families find it again. `rows` are the halves' features.
Json recovered_families(const Families& own, const std::vector<Index>& rows, const ByHalf<Families>& halves) {
  const Labels labels = subset(own.labels, rows);
  const std::vector<double> recovered = group_stability(labels, {halves[0].labels, halves[1].labels});
  const std::vector<std::vector<Index>> members = members_of(labels);
  Json list = Json::array();
  for (Index family = 0; family < std::ssize(members); ++family) {
    if (members[family].empty()) continue;
    list.push_back(own.describe(family));
    list.back()["across_halves"] = recovered[family];
  }
  return list;
}

/// Collective. `mine` is this rank's share of the half's graphs.
Families consensus_of(const Subject& subject, const Activations& half, const std::vector<FeatureGraph>& mine) {
  const Communicator& comm = subject.comm;
  const RunSettings& run = subject.run.settings;
  const std::vector<Index> counts = comm.all_gather_value(std::ssize(mine));
  const Index first = std::reduce(counts.begin(), counts.begin() + comm.rank());
  const auto read = [&](Range rows) {
    return std::vector(mine.begin() + (rows.begin - first), mine.begin() + (rows.end - first));
  };
  const RankEvents events{{first, first + std::ssize(mine)}, read};
  const PackedMap roles(subject.map(find_kernel(role_kernel), mine));
  const NeighborLists candidates = find_neighbors(comm, roles, {consensus_candidates(roles.rows()), run.seed}).lists;
  return consensus_families(comm, RoleResampler(comm, half, roles, events, subject.inputs), candidates, run.family,
                            run.seed);
}

Json compare_consensus(const ByHalf<Families>& halves) {
  std::vector<Index> assigned;
  std::vector<Index> firm;
  for (Index row = 0; row < std::ssize(halves[0].labels); ++row) {
    if (halves[0].labels[row] != unassigned && halves[1].labels[row] != unassigned) assigned.push_back(row);
    if (std::min(halves[0].membership[row], halves[1].membership[row]) >= firm_membership) firm.push_back(row);
  }
  const auto ari_of = [&](const std::vector<Index>& rows) {
    return rows.size() < 2 ? Json()
                           : Json(adjusted_rand_index(subset(halves[0].labels, rows), subset(halves[1].labels, rows)));
  };
  return {{"ari", ari_of(assigned)},
          {"assigned", static_cast<double>(assigned.size()) / std::ssize(halves[0].labels)},
          {"counts", {halves[0].size(), halves[1].size()}},
          {"firm_features", firm.size()},
          {"firm_ari", ari_of(firm)}};
}

Json compute_stability(Subject& subject, const DeviceSource& /*device*/) {
  const RunSettings& run = subject.run.settings;
  const Activations whole = subject.activations();
  if (whole.manifest().total().documents < 2) return {{"skipped", "its corpus is one document, and has no two halves"}};
  const ByHalf<OtherCorpus> halves{OtherCorpus(subject, whole.half(0)), OtherCorpus(subject, whole.half(1))};
  std::vector<Index> rows;
  std::ranges::set_intersection(halves[0].eligible_rows(), halves[1].eligible_rows(), std::back_inserter(rows));
  if (rows.empty()) return {{"skipped", "none of its features is eligible in both halves of the corpus"}};
  const ByHalf<std::vector<FeatureGraph>> graphs{halves[0].graphs(rows), halves[1].graphs(rows)};

  const std::vector<const GraphKernel*> kernels = graph_kernels(subject.settings.kernels);
  const std::vector<Json> pieces = spread_pieces(
      subject.comm, "stability", std::ssize(kernels),
      [&](Index k) { return std::array{subject.map(*kernels[k], graphs[0]), subject.map(*kernels[k], graphs[1])}; },
      [&](Index k, const ByHalf<FeatureMap>& maps) { return compare_halves(subject, *kernels[k], maps); });
  Json result = by_kernel(kernels, pieces);
  result.update({{"in_both", rows.size()},
                 {"tokens", {halves[0].activations().tokens(), halves[1].activations().tokens()}},
                 {"consensus", Json()}});
  if (run.family.resamples == 0 || !result["kernels"].contains(role_kernel)) return result;

  const ByHalf<Families> families{consensus_of(subject, halves[0].activations(), graphs[0]),
                                  consensus_of(subject, halves[1].activations(), graphs[1])};
  result["consensus"] = compare_consensus(families);
  Json& role = result["kernels"][role_kernel];
  result["consensus"]["plain_ari"] = std::exchange(role["families_ari"], result["consensus"]["ari"]);
  if (subject.run.has_map(role_kernel)) {
    const Families own = subject.comm.agreed([&] { return subject.run.map(role_kernel).families; });
    result["consensus"]["families"] = recovered_families(own, rows, families);
  }
  return result;
}

std::string stability_tables(const Json& result) {
  Table table{{"kernel", "first", "first ten", "neighbours shared", "ARI of clusters", "ARI of families"}};
  for (const std::string name : result.at("order")) {
    const Json& entry = result.at("kernels").at(name);
    table.push_back({name, percentage(entry.at("first")), percentage(entry.at("first_ten")),
                     percentage(entry.at("neighbor_overlap")), figure(entry.at("clusters_ari")),
                     figure(entry.at("families_ari"))});
  }
  std::string text =
      titled(fmt::format("Even against odd documents ({} and {} tokens), for the {} features eligible in both.",
                         with_commas(result.at("tokens")[0]), with_commas(result.at("tokens")[1]),
                         with_commas(result.at("in_both"))),
             table);
  const Json& consensus = result.at("consensus");
  if (consensus.is_null()) return text;

  Table families{{"family", "size", "stability", "across halves", "name"}};
  for (const Json& family : consensus.value("families", Json::array())) {
    if (families.size() > 20) break;
    families.push_back({family.at("family").dump(), family.at("size").dump(), figure(family.at("stability"), 2),
                        figure(family.at("across_halves"), 2), family.at("name")});
  }
  return text +
         titled(fmt::format("For role, that ARI is of the {} of the features that are in a family in both halves. "
                            "Without consensus it is {}, of all. The {} features that are firmly in a family in both "
                            "halves have {}. The run's largest families:",
                            percentage(consensus.at("assigned")), figure(consensus.at("plain_ari")),
                            with_commas(consensus.at("firm_features")), figure(consensus.at("firm_ari"))),
                families);
}

}  // namespace

Study stability_study() {
  return {"stability", compute_stability, stability_tables};
}

}  // namespace mechgraph

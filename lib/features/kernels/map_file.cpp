#include "features/kernels/map_file.hpp"

#include "features/kernels/role.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

constexpr Index reasons_per_row = neighbor_count * reasons_per_neighbor;

void write_group_motifs(Hdf5Writer& file, const std::string& kind, const std::vector<GroupMotif>& motifs) {
  if (motifs.empty()) return;
  file.write_texts(kind + "_motif_names", column(motifs, &GroupMotif::name));
  file.write_texts(kind + "_motifs", column(motifs, &GroupMotif::text));
  file.write(kind + "_name_scores", column(motifs, &GroupMotif::name_score));
  file.write(kind + "_motif_scores", column(motifs, &GroupMotif::score));
}

std::vector<GroupMotif> read_group_motifs(const Hdf5Reader& file, const std::string& kind, const Labels& groups) {
  if (!file.has(kind + "_motifs")) return {};
  const Range all{0, group_count(groups)};
  const std::vector<std::string> names = file.read_texts(kind + "_motif_names", all);
  const std::vector<std::string> texts = file.read_texts(kind + "_motifs", all);
  const auto name_scores = file.read<float>(kind + "_name_scores", all);
  const auto scores = file.read<float>(kind + "_motif_scores", all);
  std::vector<GroupMotif> motifs(all.size());
  for (Index i = 0; i < all.size(); ++i) motifs[i] = {names[i], texts[i], name_scores[i], scores[i]};
  return motifs;
}

}  // namespace

void write_map(const Target& target, const DictionaryMap& map, const std::string& fingerprint,
               const NamingFiles& named_from) {
  std::vector<FeatureId> neighbors;
  std::vector<float> similarity;
  for (const Neighbor& neighbor : map.neighbors.values) {
    neighbors.push_back(neighbor.item < 0 ? -1 : map.feature_ids[neighbor.item]);
    similarity.push_back(neighbor.similarity);
  }
  const auto values = [](const auto& matrix) { return std::span<const double>(matrix.data(), matrix.size()); };
  Hdf5Writer file(Communicator::self(), target, map_format);
  file.write("feature_ids", map.feature_ids);
  file.write("embedding", values(map.pca.embedding), map.pca.embedding.cols());
  file.write("eigenvalues", values(map.pca.eigenvalues));
  file.write("cluster", map.clusters);
  file.write("inertia", std::vector{map.inertia});
  file.write("neighbors", neighbors, neighbor_count);
  file.write("similarity", similarity, neighbor_count);
  file.write("recall", std::vector{map.recall});
  file.write("family", map.families.labels);
  file.write_texts("family_names", map.families.names);
  write_group_motifs(file, "family", map.families.motifs);
  write_group_motifs(file, "cluster", map.cluster_motifs);
  if (!map.families.stability.empty()) {
    file.write("family_stability", map.families.stability);
    file.write("family_membership", map.families.membership);
  }
  if (!map.own_similarity.empty()) {
    file.write("own_similarity", map.own_similarity);
    file.write("chance", std::vector{map.chance});
    file.write("reason_keys", column(map.reasons, &MapEntry::key), reasons_per_row);
    std::vector<float> parts(map.reasons.size());
    std::ranges::transform(map.reasons, parts.begin(),
                           [](const MapEntry& each) { return static_cast<float>(each.value); });
    file.write("reason_parts", parts, reasons_per_row);
  }
  if (!map.kernel.empty()) file.write("kernel", map.kernel, std::ssize(map.feature_ids));
  file.set_attribute("fingerprint", fingerprint);
  file.set_attribute("named_from", named_from.profiles);
  file.set_attribute("motifs_from", named_from.motifs);
  file.commit();
}

DictionaryMap read_map(const Path& path, const GraphFile& graphs) {
  const Hdf5Reader file(path, map_format);
  const Index n = file.length("feature_ids");
  const Index dimensions = file.length("eigenvalues");
  const auto embedding = file.read<double>("embedding");
  const auto neighbors = file.read<FeatureId>("neighbors");
  const auto similarity = file.read<float>("similarity");
  DictionaryMap map{.feature_ids = file.read<FeatureId>("feature_ids"),
                    .clusters = file.read<std::int32_t>("cluster", {0, n}),
                    .inertia = file.read<double>("inertia", {0, 1}).front(),
                    .neighbors = NeighborLists(n),
                    .families = {file.read<std::int32_t>("family", {0, n}), file.read_texts("family_names")}};
  if (map.feature_ids != graphs.feature_ids()) bad_input("{} is not a map of this run's graphs", path.string());
  const Index families = std::ssize(map.families.names);
  if (file.has("family_stability")) {
    map.families.stability = file.read<double>("family_stability", {0, families});
    map.families.membership = file.read<double>("family_membership", {0, n});
  }
  if (file.has("own_similarity")) {
    map.own_similarity = file.read<float>("own_similarity", {0, n});
    map.chance = file.read<float>("chance", {0, 1}).front();
  }
  if (file.has("recall")) map.recall = file.read<double>("recall", {0, 1}).front();
  const auto all_within = [](const Labels& labels, Range range) {
    return std::ranges::all_of(labels, [=](std::int32_t label) { return label >= range.begin && label < range.end; });
  };
  std::vector<std::int32_t> row_of(graphs.dictionary_size(), -1);
  for (std::int32_t row = 0; row < n; ++row) row_of.at(map.feature_ids[row]) = row;
  const auto is_listed = [&](FeatureId id) { return id < 0 || (id < std::ssize(row_of) && row_of[id] >= 0); };
  if (std::ssize(embedding) != n * dimensions || std::ssize(neighbors) != n * neighbor_count ||
      similarity.size() != neighbors.size() || !all_within(map.clusters, {0, n}) ||
      !all_within(map.families.labels, {unassigned, families}) || !std::ranges::all_of(neighbors, is_listed)) {
    file.refuse_as_damaged();
  }
  map.families.motifs = read_group_motifs(file, "family", map.families.labels);
  map.cluster_motifs = read_group_motifs(file, "cluster", map.clusters);
  map.pca = {Eigen::Map<const Points>(embedding.data(), n, dimensions),
             Eigen::Map<const Eigen::VectorXd>(file.read<double>("eigenvalues").data(), dimensions)};
  for (std::size_t i = 0; i < neighbors.size(); ++i) {
    if (neighbors[i] >= 0) map.neighbors.values[i] = {row_of[neighbors[i]], similarity[i]};
  }
  return map;
}

std::vector<MapEntry> read_reasons(const Path& path, Range rows) {
  const Hdf5Reader file(path, map_format);
  if (!file.has("reason_keys")) return {};
  const auto keys = file.read<Index>("reason_keys", rows);
  const auto parts = file.read<float>("reason_parts", rows);
  const auto has_role = [](Index key) { return key >= 0 && key < role_key(Role{role_names.size()}, 0); };
  if (std::ssize(keys) != rows.size() * reasons_per_row || parts.size() != keys.size() ||
      !std::ranges::all_of(keys, has_role))
    file.refuse_as_damaged();
  std::vector<MapEntry> reasons(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) reasons[i] = {keys[i], parts[i]};
  return reasons;
}

std::vector<MapEntry> reasons_at(const std::vector<MapEntry>& reasons, Index place) {
  const auto own = std::span(reasons).subspan(place * reasons_per_neighbor, reasons_per_neighbor);
  return {own.begin(), std::ranges::find(own, 0, &MapEntry::value)};
}

}  // namespace mechgraph

#include "report/features/maps.hpp"

#include <numeric>
#include <ranges>

#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "job/document/chart.hpp"
#include "report/features/preview.hpp"
#include "report/site/files.hpp"
#include "report/site/json_text.hpp"
#include "similarity/islands.hpp"
#include "similarity/kmeans.hpp"

namespace mechgraph {
namespace {

constexpr Index prototypes_shown = 10;
/// The page gets coordinates as whole numbers of at most this size.
constexpr double grid = 9999;

/// A family of lower stability is only one of several ways to cut its region.
constexpr double least_stability = 0.5;

constexpr std::array<std::pair<const char*, const char*>, 7> mark_names{{{",", "comma"},
                                                                         {".", "full stop"},
                                                                         {"-", "hyphen"},
                                                                         {"␣\"", "quote"},
                                                                         {"␣", "space"},
                                                                         {"⇥", "tab"},
                                                                         {"↵", "line end"}}};

/// From "de: ≈für, die, zu (more after a line end)" it makes "de: für, die". The map has room for little else.
std::string short_name(const std::string& whole) {
  std::string plain = whole.substr(0, std::min(whole.find("; "), whole.find(" (")));
  for (const char* filler : {"any token soon ", "any token ", "≈", "‘", "’"}) plain = replace_all(plain, filler, "");
  // A lone mark is too small to read among the dots.
  for (const auto& [mark, word] : mark_names) plain = replace_all(plain, fmt::format("“{}”", mark), word);
  plain = replace_all(plain, "“␣", "“");
  const std::string_view name = plain;
  const std::size_t first = name.find(", ");
  const std::string_view two = name.substr(0, first == std::string_view::npos ? first : name.find(", ", first + 2));
  return shortened(count_characters(two) <= 22 ? two : name.substr(0, first), 22);
}

/// What the map says of each family. The user's names stay whole.
std::vector<std::string> labels_of(const Families& families, const std::map<Index, std::string>& given) {
  std::vector<std::string> labels(families.names.size());
  std::ranges::transform(families.names, labels.begin(), short_name);
  for (const auto& [family, name] : given) labels[family] = name;
  return labels;
}

Families named_clusters(const RunReader& run, const DictionaryMap& map) {
  return {map.clusters,
          run.cluster_names(map),
          cluster_stability(map.pca.embedding, map.clusters, run.settings.seed),
          {},
          map.cluster_motifs};
}

/// The families most of whose members are high-norm features.
std::vector<Index> high_norm_families(const RunReader& run, const Families& families) {
  std::vector<Index> found;
  const std::vector<std::vector<Index>> members = members_of(families.labels);
  for (Index family = 0; family < std::ssize(members); ++family) {
    const auto is_high_norm = [&](Index row) { return run.is_high_norm(run.feature_ids[row]); };
    if (2 * std::ranges::count_if(members[family], is_high_norm) > std::ssize(members[family])) found.push_back(family);
  }
  return found;
}

/// The groups for the page, with only every `stride`th row. Each group's prototypes come best first.
Json describe_groups(const Families& groups, const std::vector<std::string>& labels,
                     std::vector<std::vector<Index>> prototypes, Index stride) {
  for (std::vector<Index>& rows : prototypes) {
    std::erase_if(rows, [&](Index row) { return row % stride != 0; });
    rows.resize(std::min(prototypes_shown, std::ssize(rows)));
    for (Index& row : rows) row /= stride;
  }
  const std::vector<Index> rows = every_nth_row(std::ssize(groups.labels), stride);
  Json result{{"of", subset(groups.labels, rows)},
              {"sizes", group_sizes(groups.labels)},
              {"names", groups.names},
              {"labels", labels},
              {"prototypes", prototypes}};
  for (const double value : groups.stability) result["stability"].push_back(rounded(value));
  for (Index group = 0; const GroupMotif& motif : groups.motifs)
    result["motifs"].push_back(
        {motif.text, rounded(motif.score), motif.is_in(groups.names[group++]) ? rounded(motif.name_score) : NAN});
  if (groups.membership.empty()) return result;
  for (const Index row : rows) result["membership"].push_back(std::lround(100 * groups.membership[row]));
  return result;
}

/// `unit` takes them back to the layout's own.
Json describe_points(const Points& points, double extent, Index stride) {
  const double unit = extent > 0 ? extent / grid : 1;
  Json result{{"unit", unit}};
  for (const auto& [key, axis] : {std::pair{"x", 0}, {"y", 1}}) {
    Json& list = result[key];
    for (Index row = 0; row < points.rows(); row += stride) list.push_back(std::lround(points(row, axis) / unit));
  }
  return result;
}

/// An unassigned feature lies on the island of the family that most resembles it, or else on one more island.
Labels island_of_each(const DictionaryMap& map) {
  const Labels& families = map.families.labels;
  Labels islands = families;
  const auto spare = static_cast<std::int32_t>(map.families.size());
  for (Index row = 0; row < std::ssize(families); ++row) {
    if (families[row] != unassigned) continue;
    std::map<std::int32_t, double> ties{{spare, 0}};
    for (const auto [other, similarity] : map.neighbors[row]) {
      if (other >= 0 && families[other] != unassigned) ties[families[other]] += similarity;
    }
    islands[row] = std::ranges::max_element(ties, {}, &decltype(ties)::value_type::second)->first;
  }
  return islands;
}

double extent_of(const Islands& islands) {
  double extent = 0;
  for (const Disc& disc : islands.discs) extent = std::max(extent, disc.center.cwiseAbs().maxCoeff() + disc.radius);
  return extent;
}

Figure draw_islands(const std::string& kernel, const Islands& islands, const Families& families,
                    const std::map<Index, std::string>& given) {
  constexpr double margin = 30;
  const Eigen::RowVector2d low = islands.points.colwise().minCoeff();
  const Eigen::RowVector2d span = islands.points.colwise().maxCoeff() - low;
  const double scale = 1100 / std::max(span.maxCoeff(), 40.0);
  const auto x = [&](const auto& place) { return margin + scale * (place[0] - low[0]); };
  const auto y = [&](const auto& place) { return margin + scale * (low[1] + span[1] - place[1]); };
  const std::vector<Index> sizes = group_sizes(families.labels);
  const Index stride = preview_stride(islands.points.rows());
  // By colour and opacity.
  std::map<std::pair<std::string, double>, std::string> dots;
  for (Index row = 0; row < islands.points.rows(); row += stride) {
    const Index family = families.labels[row];
    const bool is_single = family == unassigned || sizes[family] == 1;
    const bool is_faded = is_single || (!families.stability.empty() && families.stability[family] < least_stability);
    dots[{is_single ? palette.back() : group_color(family), is_faded ? 0.3 : 1}] +=
        fmt::format("M{:.1f} {:.1f}h.01", x(islands.points.row(row)), y(islands.points.row(row)));
  }
  Svg svg;
  for (const auto& [look, path] : dots) {
    svg.add("<path d=\"{}\" stroke=\"{}\" opacity=\"{}\" stroke-width=\"{:.2f}\" stroke-linecap=\"round\"/>\n", path,
            look.first, look.second, 0.8 * scale * std::sqrt(stride));
  }

  // The user's names come first, and then the larger families. A label that would touch another is left out.
  const std::vector<std::string> labels = labels_of(families, given);
  std::vector<Index> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](Index family) { return given.contains(family); });
  std::vector<std::array<double, 3>> placed;
  for (const Index family : order) {
    const Disc& disc = islands.discs[family];
    std::string label = labels[family];
    while (!given.contains(family) && count_characters(label) > 6 && text_width(label) > 2.4 * scale * disc.radius)
      label = shortened(label, count_characters(label) - 1);
    const double half = text_width(label) / 2 + 2;
    const auto touches = [&](const std::array<double, 3>& other) {
      return std::abs(other[0] - x(disc.center)) < half + other[2] && std::abs(other[1] - y(disc.center)) < 14;
    };
    const bool has_room = sizes[family] > 1 && scale * disc.radius >= 8 && std::ranges::none_of(placed, touches);
    if (!has_room && !given.contains(family)) continue;
    placed.push_back({x(disc.center), y(disc.center), half});
    svg.text(x(disc.center), y(disc.center), label, {.halo = true});
  }
  return svg.finish(2 * margin + scale * span[0], 2 * margin + scale * span[1],
                    fmt::format("The families of {}", kernel));
}

Figure draw_pca(const std::string& kernel, const Points& points, const Families& clusters,
                const std::vector<std::vector<Index>>& prototypes) {
  Chart chart{fmt::format("Kernel PCA of {}, by cluster", kernel), {"kernel PC 1"}, {"kernel PC 2"}};
  chart.width = 620;
  chart.height = 480;
  for (const std::vector<Index>& rows : members_of(clusters.labels)) {
    const Index cluster = std::ssize(chart.series);
    Series& series = chart.series.emplace_back(
        fmt::format("{}: {} ({})", cluster, short_name(clusters.names[cluster]), with_commas(std::ssize(rows))),
        Series::Mark::dots);
    for (const Index row : rows) {
      if (row % preview_stride(points.rows()) == 0) series.points.push_back({points(row, 0), points(row, 1)});
    }
    const Index center = prototypes[cluster].at(0);
    if (cluster < 30) chart.labels.push_back({points(center, 0), points(center, 1), std::to_string(cluster)});
  }
  return chart.draw().value();
}

}  // namespace

std::map<std::string, std::string> map_view(const RunReader& run, const std::string& kernel) {
  const DictionaryMap map = run.map(kernel);
  const Points& embedding = map.pca.embedding;
  Points plane = Points::Zero(embedding.rows(), 2);
  plane.leftCols(std::min<Index>(embedding.cols(), 2)) = embedding.leftCols(std::min<Index>(embedding.cols(), 2));
  const Families clusters = named_clusters(run, map);
  const auto given = kernel == run.main_kernel() ? run.given_names.families() : std::map<Index, std::string>();
  const std::vector<std::vector<Index>> centers = prototypes(embedding, map.clusters, prototypes_shown);
  const Islands islands = lay_out_islands(map.neighbors, island_of_each(map));
  const std::vector<std::vector<Index>> ranked = ranked_members(map);

  std::map<std::string, std::string> files{
      {fmt::format("figures/map-{}-pca.svg", kernel), draw_pca(kernel, plane, clusters, centers).svg},
      {fmt::format("figures/map-{}-islands.svg", kernel), draw_islands(kernel, islands, map.families, given).svg}};
  const auto add_data = [&](const std::string& name, Index stride) {
    Json data{{"about", find_kernel(kernel).about},
              {"features", embedding.rows()},
              {"pca", describe_points(plane, plane.cwiseAbs().maxCoeff(), stride)},
              {"islands", describe_points(islands.points, extent_of(islands), stride)},
              {"cluster", describe_groups(clusters, labels_of(clusters, {}), centers, stride)},
              {"family", describe_groups(map.families, labels_of(map.families, given), ranked, stride)},
              {"least_stability", least_stability},
              {"high_norm_families", high_norm_families(run, map.families)},
              {"given", Json::array()}};
    for (const Index family : std::views::keys(given)) data["given"].push_back(family);
    const double unit = data["islands"]["unit"];
    for (const auto& [center, radius] : islands.discs) {
      data["islands"]["discs"].push_back(
          {std::lround(center[0] / unit), std::lround(center[1] / unit), std::lround(radius / unit)});
    }
    files[ReportFiles::data_file(name)] = ReportFiles::data_script(name, format_json_line(data));
  };
  add_data("map-" + kernel, 1);
  if (const Index stride = preview_stride(embedding.rows()); stride > 1) add_data("map-" + kernel + "-preview", stride);
  return files;
}

}  // namespace mechgraph

#include "report/features/maps.hpp"

#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "report/features/details.hpp"
#include "report/figures/chart.hpp"
#include "similarity/islands.hpp"
#include "similarity/kmeans.hpp"

namespace mechgraph {
namespace {

constexpr Index prototypes_shown = 5;
/// The page gets coordinates as whole numbers of at most this size.
constexpr double grid = 9999;

/// From at " if" " return" " for"; previous "\t" it makes ␣if ␣return.
std::string short_name(std::string_view name) {
  std::string label;
  Index tokens = 0;
  bool is_quoted = false;
  if (name.starts_with("at ")) name.remove_prefix(3);
  for (std::size_t i = 0; i < name.size() && tokens < 2 && (is_quoted || name[i] != ';'); ++i) {
    if (name[i] == '"') {
      tokens += std::exchange(is_quoted, !is_quoted) ? 1 : 0;
      continue;
    }
    if (name.substr(i).starts_with("\\\"") || name.substr(i).starts_with("\\\\")) ++i;
    label += is_quoted && name[i] == ' ' ? "␣" : name.substr(i, 1);
  }
  return shortened(label, 18);
}

/// Of each family, the members that are most similar to others of it.
std::vector<std::vector<Index>> family_prototypes(const DictionaryMap& map) {
  const Labels& labels = map.families.labels;
  std::vector<double> ties(labels.size());
  for (Index row = 0; row < std::ssize(labels); ++row) {
    for (const auto& [other, similarity] : map.neighbors[row]) {
      if (other >= 0 && labels[other] == labels[row]) ties[other] += similarity;
    }
  }
  std::vector<std::vector<Index>> members = members_of(labels);
  for (std::vector<Index>& rows : members) {
    std::ranges::stable_sort(rows, std::greater(), [&](Index row) { return ties[row]; });
    rows.resize(std::min(prototypes_shown, std::ssize(rows)));
  }
  return members;
}

Json describe_groups(const Families& groups, const std::vector<std::vector<Index>>& prototypes) {
  Json result{{"of", groups.labels}, {"names", groups.names}, {"prototypes", prototypes}};
  for (const std::string& name : groups.names) result["labels"].push_back(short_name(name));
  for (const double value : groups.stability) result["stability"].push_back(rounded(value));
  for (const double value : groups.membership) result["membership"].push_back(std::lround(100 * value));
  return result;
}

/// `unit` takes them back to the layout's own.
Json describe_points(const Points& points, double extent) {
  const double unit = extent > 0 ? extent / grid : 1;
  Json result{{"unit", unit}};
  for (const auto& [key, axis] : {std::pair{"x", 0}, {"y", 1}}) {
    for (const double value : points.col(axis)) result[key].push_back(std::lround(value / unit));
  }
  return result;
}

double extent_of(const Islands& islands) {
  double extent = 0;
  for (const Disc& disc : islands.discs) extent = std::max(extent, disc.center.cwiseAbs().maxCoeff() + disc.radius);
  return extent;
}

Figure draw_islands(const std::string& kernel, const Islands& islands, const Families& families) {
  constexpr double margin = 30;
  const Eigen::RowVector2d low = islands.points.colwise().minCoeff();
  const Eigen::RowVector2d span = islands.points.colwise().maxCoeff() - low;
  const double scale = 1100 / std::max(span.maxCoeff(), 40.0);
  const auto x = [&](const auto& place) { return margin + scale * (place[0] - low[0]); };
  const auto y = [&](const auto& place) { return margin + scale * (low[1] + span[1] - place[1]); };
  std::vector<std::string> dots(palette.size());
  for (Index row = 0; row < islands.points.rows(); ++row) {
    dots[families.labels[row] % palette.size()] +=
        fmt::format("M{:.1f} {:.1f}h.01", x(islands.points.row(row)), y(islands.points.row(row)));
  }
  Svg svg;
  for (Index color = 0; color < std::ssize(dots); ++color) {
    svg.add("<path d=\"{}\" stroke=\"{}\" stroke-width=\"{:.2f}\" stroke-linecap=\"round\"/>\n", dots[color],
            group_color(color), 0.8 * scale);
  }
  // The larger families come first, and a label that would touch another is left out.
  std::vector<std::array<double, 3>> placed;
  for (Index family = 0; family < families.size(); ++family) {
    const std::string label = short_name(families.names[family]);
    const Disc& disc = islands.discs[family];
    const double half = text_width(label) / 2 + 2;
    const auto touches = [&](const std::array<double, 3>& other) {
      return std::abs(other[0] - x(disc.center)) < half + other[2] && std::abs(other[1] - y(disc.center)) < 14;
    };
    if (scale * disc.radius < std::max(half / 2, 8.0) || std::ranges::any_of(placed, touches)) continue;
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
    for (const Index row : rows) series.points.push_back({points(row, 0), points(row, 1)});
    const Index center = prototypes[cluster].at(0);
    if (cluster < 30) chart.labels.push_back({points(center, 0), points(center, 1), std::to_string(cluster)});
  }
  return chart.draw().value();
}

}  // namespace

void write_map_view(const RunReader& run, const std::string& kernel, ReportFiles& files) {
  const DictionaryMap map = run.map(kernel);
  const Points& embedding = map.pca.embedding;
  Points plane = Points::Zero(embedding.rows(), 2);
  plane.leftCols(std::min<Index>(embedding.cols(), 2)) = embedding.leftCols(std::min<Index>(embedding.cols(), 2));
  const Families clusters{map.clusters, name_families(run.graphs, map.clusters),
                          cluster_stability(embedding, map.clusters, run.settings.seed)};
  const std::vector<std::vector<Index>> centers = prototypes(embedding, map.clusters, prototypes_shown);
  const Islands islands = lay_out_islands(map.neighbors, map.families.labels);

  Json data{{"about", find_kernel(kernel).about},
            {"pca", describe_points(plane, plane.cwiseAbs().maxCoeff())},
            {"islands", describe_points(islands.points, extent_of(islands))},
            {"cluster", describe_groups(clusters, centers)},
            {"family", describe_groups(map.families, family_prototypes(map))}};
  const double unit = data["islands"]["unit"];
  for (const auto& [center, radius] : islands.discs) {
    data["islands"]["discs"].push_back(
        {std::lround(center[0] / unit), std::lround(center[1] / unit), std::lround(radius / unit)});
  }
  files.write_data("map-" + kernel, data);
  files.write(fmt::format("figures/map-{}-pca.svg", kernel), draw_pca(kernel, plane, clusters, centers).svg);
  files.write(fmt::format("figures/map-{}-islands.svg", kernel), draw_islands(kernel, islands, map.families).svg);
}

}  // namespace mechgraph

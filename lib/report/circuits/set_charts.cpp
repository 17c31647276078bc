#include "report/circuits/set_charts.hpp"

#include "report/circuits/drawing.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

/// More circuits than there are colours are all grey, and have no legend.
Series series_for(const std::vector<std::string>& names, std::size_t circuit, Series::Mark mark = Series::Mark::line) {
  if (names.size() < palette.size()) return {names[circuit], mark};
  return {circuit == 0 ? "each circuit" : "", mark, {}, palette.back()};
}

}  // namespace

Chart edges_per_layer_chart(const std::vector<std::string>& names, const Json& overlap, const std::string& kind) {
  const Series::Mark mark = names.size() > 3 ? Series::Mark::line : Series::Mark::bars;
  Chart chart{kind == "mlp" ? "Edges into MLPs" : "Edges into heads", {"layer"}, {"edges", Axis::Scale::from_zero}};
  const auto add = [&](Series series, const Json& circuit) {
    for (const double edges : circuit.at("edges_into").at(kind))
      series.points.push_back({1.0 * std::ssize(series.points), edges});
    chart.x.categories = numerals(std::ssize(series.points));
    chart.series.push_back(std::move(series));
  };
  for (std::size_t i = 0; i < names.size(); ++i) add(series_for(names, i, mark), overlap.at("circuits").at(i));
  if (names.size() > 1) add({names.size() > 2 ? "shared by all" : "shared", mark, {}, ink}, overlap.at("shared"));
  return chart;
}

Chart cumulative_chart(const Json& overlap) {
  Chart chart{"Union and intersection as circuits accumulate",
              {"circuits"},
              {"edges", overlap.at("intersection") > 0 ? Axis::Scale::logarithmic : Axis::Scale::from_zero}};
  for (const char* key : {"union", "intersection"}) {
    Series& series = chart.series.emplace_back(key);
    for (const Json& step : overlap.at("cumulative"))
      series.points.push_back({std::ssize(series.points) + 1.0, step.at(key)});
  }
  return chart;
}

Heatmap pairwise_iou(const std::vector<std::string>& names, const Json& overlap) {
  Heatmap map{"IoU of each pair, in percent",
              {.categories = names},
              {.categories = names},
              std::vector(names.size(), std::vector(names.size(), plotted(nullptr))),
              names.size() > 14 ? 0 : 1};
  for (const Json& pair : overlap.at("pairs"))
    map.values[pair.at("a")][pair.at("b")] = map.values[pair.at("b")][pair.at("a")] = 100 * plotted(pair.at("iou"));
  return map;
}

Heatmap head_frequencies(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  const Index columns = graph.shape().heads + 1;
  const Index layers = graph.shape().layers;
  Heatmap map{circuits.size() > 1 ? "In how many circuits each head occurs" : "The edges of each head",
              {.label = "head", .categories = numerals(columns)},
              {.label = "layer", .categories = numerals(layers)},
              std::vector(layers, std::vector<double>(columns))};
  map.columns.categories.back() = "MLP";
  // As in the drawing, the first layer is at the bottom.
  std::ranges::reverse(map.rows.categories);
  for (const Circuit& circuit : circuits) {
    std::vector<double> degrees(graph.sources() + 1);
    for (const Index edge : circuit.edges()) {
      const auto [source, target, port] = ends_of(graph, edge);
      ++degrees[source];
      ++degrees[target];
    }
    for (Index i = 0; i < layers * columns; ++i)
      map.values[layers - 1 - i / columns][i % columns] +=
          circuits.size() > 1 ? std::min(degrees[i + 1], 1.0) : degrees[i + 1];
  }
  return map;
}

Chart training_chart(const std::vector<std::string>& names, const std::vector<Json>& records, const char* key) {
  const bool is_loss = std::string_view(key) == "loss";
  Chart chart{is_loss ? "The loss during the search" : "Edges during the search",
              {"step", Axis::Scale::from_zero},
              {key, is_loss ? Axis::Scale::from_zero : Axis::Scale::logarithmic}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    Series& series = chart.series.emplace_back(series_for(names, i));
    for (const Json& point : records[i].value("curve", Json::array()))
      series.points.push_back({point.at("step"), point.at(key)});
  }
  return chart;
}

}  // namespace mechgraph

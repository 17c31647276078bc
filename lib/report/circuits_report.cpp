#include "report/circuits_report.hpp"

#include "base/files.hpp"
#include "base/strings.hpp"
#include "circuits/graph/circuit_file.hpp"
#include "report/circuit_plot.hpp"
#include "report/html.hpp"

namespace mechgraph {
namespace {

using Table = std::vector<std::vector<std::string>>;

constexpr std::size_t max_pairs = 200;

std::string percent(const JsonFields& fields, std::string_view key) {
  return fields.has(key) ? fmt::format("{:.1f}%", 100 * fields.get<double>(key)) : "";
}

std::string count(const JsonFields& fields, std::string_view key) {
  return with_commas(fields.get<Index>(key));
}

std::string score_table(const JsonFields& summary) {
  Table rows{{"Circuit", "Edges", "Density", "Accuracy", "95% interval", "KL", "Complement", "Full model", "Empty",
              "Test prompts"}};
  std::string warnings;
  for (const Json& entry : summary.at("circuits")) {
    const JsonFields circuit(entry, summary.where());
    const Index run = std::ssize(rows) - 1;
    const auto interval = circuit.get<std::vector<double>>("interval");
    rows.push_back({color_swatch(run) + std::to_string(run), count(circuit, "edges"), percent(circuit, "density"),
                    "<b>" + percent(circuit, "accuracy") + "</b>",
                    fmt::format("{:.1f} to {:.1f}", 100 * interval.at(0), 100 * interval.at(1)),
                    fmt::format("{:.2f}", circuit.get<double>("kl")), percent(circuit, "complement_accuracy"),
                    percent(circuit, "full_accuracy"), percent(circuit, "empty_accuracy"), count(circuit, "items")});
    if (!circuit.get("converged", true)) {
      warnings += fmt::format("<p><b>Circuit {} has not converged</b>: {}.</p>\n", run,
                              escape_html(circuit.get<std::string>("warning")));
    }
  }
  return "<h2>Scores</h2>\n" + html_table(rows) + warnings;
}

std::string overlap_section(const JsonFields& overlap) {
  const Json& pairs = overlap.at("pairs");
  if (pairs.empty()) return "";
  Table rows{{"Circuits", "Shared edges", "Union", "IoU", "By chance", "Given the layers", "IoU of heads and MLPs"}};
  const auto add = [&](const std::string& name, const JsonFields& entry) {
    rows.push_back({name, count(entry, "intersection"), count(entry, "union"), "<b>" + percent(entry, "iou") + "</b>",
                    percent(entry, "chance_iou"), percent(entry, "layer_chance_iou"), percent(entry, "node_iou")});
  };
  if (pairs.size() > 1) add("all", overlap);
  for (std::size_t i = 0; i < std::min(pairs.size(), max_pairs); ++i) {
    const JsonFields pair(pairs[i], overlap.where());
    add(fmt::format("{} and {}", count(pair, "a"), count(pair, "b")), pair);
  }
  return "<h2>Overlap</h2>\n" + html_table(rows) +
         (pairs.size() > max_pairs ? "<p>The other pairs are in the JSON of <code>circuit overlap</code>.</p>\n" : "");
}

std::string circuit_card(const EdgeGraph& graph, const Circuit& circuit, Index number) {
  return fmt::format("<figure><figcaption>{}<b>Circuit {}</b></figcaption>{}</figure>\n", color_swatch(number), number,
                     circuit_plot(graph, circuit, group_color(number)));
}

std::string structure_section(const std::string& cards) {
  return "<h2>Structure</h2>\n<p>The input is at the bottom and the logits at the top. Each layer has its heads, and "
         "its MLP on the right. A node grows with its edges.</p>\n<div class=\"cards wide\">" +
         cards + "</div>\n";
}

}  // namespace

Path write_circuits_report(const RunFolder& folder) {
  const Json json = read_json(folder.summary());
  const JsonFields summary(json, folder.summary().string());
  const auto text = [](const JsonFields& fields, std::string_view key) {
    return escape_html(fields.get<std::string>(key));
  };
  const std::string overview =
      definition_list({{"Model", text(summary.object("model"), "name")},
                       {"Task", text(summary.object("task"), "name")},
                       {"Method", text(summary, "method") +
                                      (summary.get("repel", false) ? ", each run repelled from the earlier ones" : "")},
                       {"Ablation", text(summary, "ablation")}});
  std::string cards;
  Index run = 0;
  for (const Json& entry : summary.at("circuits")) {
    const CircuitFile file(folder.root / JsonFields(entry, summary.where()).get<std::string>("file"));
    const EdgeGraph graph(file.shape().value_or(GraphShape{}));
    cards += circuit_card(graph, file.circuit(graph), run++);
  }
  make_folder(folder.report());
  write_file(folder.report_page(),
             html_page("Circuits", overview + score_table(summary) + overlap_section(summary.object("overlap")) +
                                       structure_section(cards)));
  return folder.report_page();
}

void write_overlap_report(const Path& page, const EdgeGraph& graph, const std::vector<Circuit>& circuits,
                          const Json& overlap) {
  Table rows{{"Circuit", "File", "Edges", "Density"}};
  std::string cards;
  for (Index number = 0; number < std::ssize(circuits); ++number) {
    const JsonFields circuit(overlap.at("circuits").at(number), "overlap");
    rows.push_back({color_swatch(number) + std::to_string(number), escape_html(circuit.get<std::string>("file")),
                    count(circuit, "edges"), percent(circuit, "density")});
    cards += circuit_card(graph, circuits[number], number);
  }
  make_folder(page.parent_path());
  write_file(
      page, html_page("Circuits", html_table(rows) + overlap_section({overlap, "overlap"}) + structure_section(cards)));
}

}  // namespace mechgraph

#include "report/run_report.hpp"

#include "base/files.hpp"
#include "base/strings.hpp"
#include "features/pipeline/summary.hpp"
#include "report/embedding_plot.hpp"
#include "report/graph_plot.hpp"
#include "report/html.hpp"
#include "similarity/kmeans.hpp"

namespace mechgraph {
namespace {

constexpr Index max_cards = 100;
constexpr Index tokens_per_role = 4;

std::string overview(const JsonFields& summary, const RunResults& results) {
  const JsonFields inputs = summary.object("inputs");
  const auto name_of = [&](std::string_view input) {
    return escape_html(inputs.object(input).get<std::string>("name", "not known: the activations were made elsewhere"));
  };
  std::string model = name_of("model");
  if (inputs.has("hook")) model += fmt::format(" at <code>{}</code>", escape_html(inputs.get<std::string>("hook")));
  std::string codes = fmt::format("{} tokens in {} documents; L0 {:.1f}", with_commas(summary.get<Index>("tokens")),
                                  with_commas(summary.get<Index>("documents")), summary.get<double>("l0"));
  if (summary.has("explained_variance")) {
    codes += fmt::format("; explained variance {:.3f}", summary.get<double>("explained_variance"));
  }
  return definition_list({{"Dictionary", name_of("dictionary")},
                          {"Model", model},
                          {"Corpus", name_of("corpus")},
                          {"Activations", codes},
                          {"Features", describe_selection(results.graphs.verdicts())}});
}

std::string role_list(const FeatureGraph& graph, const Vocabulary& vocabulary) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const Role role : {Role::previous, Role::at, Role::next}) {
    std::string tokens;
    Index count = 0;
    for (const RoleEdge& edge : graph.roles) {
      if (edge.role != role || ++count > tokens_per_role) continue;
      tokens += fmt::format("<code>{}</code> ", token_label(vocabulary.text(edge.token), 16));
    }
    entries.emplace_back(name_of(role), tokens);
  }
  return definition_list(entries);
}

std::string prototype_cards(const RunResults& results, const std::string& kernel, const std::vector<Index>& rows) {
  std::string cards;
  for (Index cluster = 0; cluster < std::min<Index>(std::ssize(rows), max_cards); ++cluster) {
    const FeatureGraph graph = results.graphs.read(rows[cluster]);
    cards += fmt::format(
        R"(<figure id="{}-{}"><figcaption>{}<b>Cluster {}</b>: feature {} <span class="faint">on {:.2f}%</span>)"
        "</figcaption>{}{}</figure>\n",
        kernel, cluster, color_swatch(cluster), cluster, graph.id, 100 * graph.fraction,
        graph_plot(graph, results.vocabulary, group_color(cluster)), role_list(graph, results.vocabulary));
  }
  return fmt::format(
      "<p>{} prototype is the feature nearest its centre. In its co-occurrence graph, area shows a token's count and "
      "ink "
      "an edge's weight. Below are the tokens most typical of its activations. <code>·</code> is a space.</p>\n"
      "<div class=\"cards\">{}</div>\n",
      std::ssize(rows) > max_cards ? fmt::format("The {} largest clusters follow. A cluster's", max_cards)
                                   : "A cluster's",
      cards);
}

std::string cluster_table(const RunResults::Map& entry, bool has_types) {
  std::vector<std::vector<std::string>> rows{{"Cluster", "Features", "Commonest type", "Purity"}};
  for (Index i = 0; i < std::min<Index>(std::ssize(entry.purity.clusters), max_cards); ++i) {
    const Purity::Cluster& cluster = entry.purity.clusters[i];
    rows.push_back({fmt::format(R"({}<a href="#{}-{}">{}</a>)", color_swatch(i), entry.kernel, i, i),
                    with_commas(cluster.size), std::string(token_type_names[cluster.type]),
                    fmt::format("{:.3f}", cluster.purity())});
  }
  for (std::vector<std::string>& row : rows) row.resize(has_types ? 4 : 2);
  return html_table(rows);
}

std::string map_section(const RunResults& results, const RunResults::Map& entry) {
  std::vector<Index> rows;
  for (const std::vector<Index>& nearest : prototypes(entry.map.pca.embedding, entry.map.clusters, 1)) {
    rows.push_back(nearest.at(0));
  }
  const bool has_types = results.vocabulary.is_known();
  const std::string purity =
      has_types
          ? fmt::format("Purity by token type is <b>{:.3f}</b>. Its floor, which any clustering reaches, is {:.3f}.",
                        entry.purity.overall, entry.purity.floor)
          : "The activations came without a vocabulary.json, so tokens are shown by id and have no type.";
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n<p>{}</p>\n<div class=\"beside\"><figure>{}</figure>{}</div>\n{}",
                     entry.kernel, find_kernel(entry.kernel).about, purity, embedding_plot(entry.map, rows),
                     cluster_table(entry, has_types), prototype_cards(results, entry.kernel, rows));
}

}  // namespace

Path write_run_report(const RunFolder& folder) {
  if (!std::filesystem::exists(folder.summary())) {
    bad_input("{} has no summary.json, so it is not a finished run", folder.root.string());
  }
  const Json json = read_json(folder.summary());
  const JsonFields summary(json, folder.summary().string());
  if (!summary.has("kernels")) bad_input("{} has no maps yet. `mechgraph run` makes them", folder.root.string());
  auto kernels = summary.get<std::vector<std::string>>("kernels");
  for (std::string& kernel : kernels) kernel = find_kernel(kernel).name;

  const RunResults results(folder, kernels);
  std::string body = overview(summary, results);
  for (const RunResults::Map& entry : results.maps) body += map_section(results, entry);
  make_folder(folder.report());
  write_file(folder.report_page(), html_page("A map of the dictionary", body));
  return folder.report_page();
}

}  // namespace mechgraph

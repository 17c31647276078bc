#include "attribute/results/graph_documents.hpp"
#include "base/strings.hpp"
#include "dictionary_set/names/feature_names.hpp"
#include "job/migrate/results.hpp"
#include "report/attribution/attribution_report.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

/// The transcoders' runs as they are now, which need not be as the graphs found them.
struct TranscoderRuns {
  TranscoderRuns(Report& report, const Path& folder, const GraphsSummary& summary) {
    for (const UsedDictionary& transcoder : summary.dictionaries) {
      Path run = transcoder.run ? folder / transcoder.run.value() : Path();
      std::string page = run.empty() ? "" : report.address_of_report(run);
      try {
        if (!run.empty() && is_of_another_dictionary(RunReader(run), transcoder.sha256)) run = page = "";
      } catch (const InputError&) {
        // A run that is gone or unfinished leaves the names as they were stored.
        run.clear();
      }
      names.add(transcoder.name, run, transcoder.width);
      pages.emplace_back(page);
    }
  }

  static bool is_of_another_dictionary(const RunReader& run, const std::string& sha256) {
    const std::string own = run.summary.inputs.dictionary.sha256;
    return !own.empty() && own != sha256;
  }

  FeatureNames names;
  /// For each layer, the address of its run's report.
  std::vector<Nullable<std::string>> pages;
};

}  // namespace

Path write_graphs_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  const auto summary = read_result<GraphsSummary>(folder.summary());
  Report report(out, place);
  TranscoderRuns runs(report, folder.root, summary);
  const std::string names_fingerprint = runs.names.fingerprint();
  Page list(report, "prompts", "Attribution graphs");
  std::vector<ListedGraph> graphs;
  std::vector<std::string> routes;
  for (const ListedGraph& entry : summary.graphs) {
    DescribedGraph graph = read_graph(folder.root, entry.slug);
    if (graph.fingerprint != entry.fingerprint || graph.edges != entry.edges) {
      bad_input("{} is not the graph that {} lists. Make it again with `mechgraph attribute --force`",
                (folder.root / GraphFiles{entry.slug}.groups()).string(), ResultFolder::summary_file);
    }
    if (graph.names_fingerprint != names_fingerprint) name_features(graph, runs.names);
    Json drawn = graph;
    drawn.update({{"pages", runs.pages}, {"measured", measured_heading(graph.freeze)}});
    Page page(report, graph.slug, shortened(graph.prompt, 200));
    page.view("attribution", std::move(drawn)).append(graph_document(graph, page.route()));
    page.finish();
    graphs.push_back(listed(graph));
    routes.push_back(page.route());
  }
  if (routes.size() == 1) report.link("Graph", routes.front());
  list.facts({{"Model", summary.model.name}}).append(graphs_document(graphs, routes));
  list.finish();
  report.link("Prompts", list.route());
  return report.finish();
}

}  // namespace mechgraph

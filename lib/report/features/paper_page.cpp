#include "report/features/paper_page.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

void add_clusters(Page& page, const std::string& kernel, const MapSummary& map) {
  page.heading(kernel == paper_kernel ? kernel + ", the paper's kernel" : kernel);
  page.text(std::string(find_kernel(kernel).about));
  if (!std::isnan(map.purity)) {
    page.view("cards",
              Table{{"Purity", figure(map.purity), "the share of features that have their cluster's token type"},
                    {"Floor", figure(map.floor), "the share of the commonest type, which any clustering reaches"}});
  }
  const std::string caption = fmt::format("Kernel PCA of {}, by cluster{}", kernel,
                                          kernel == paper_kernel ? ", as in the paper's Figure 1" : "");
  const Json picture{{"text", caption}, {"href", fmt::format("figures/map-{}-pca.svg", kernel)}};
  page.view("figures", Json::array({picture}));
  page.linked_table({{"explore it"},
                     {Cell("the map of " + kernel, fmt::format("#/map?kernel={}&layout=pca", kernel))},
                     {Cell("the families of " + kernel, "#/family?kernel=" + kernel)}});
  LinkedTable rows{{"cluster", "features", "token type", "purity"}};
  for (const ClusterSummary& cluster : map.clusters) {
    const std::string number = std::to_string(rows.size() - 1);
    rows.push_back({Cell(number, fmt::format("#/cluster/{}?kernel={}", number, kernel)), with_commas(cluster.size),
                    cluster.type.value_or("unknown"), figure(cluster.purity.value_or(NAN))});
  }
  page.linked_table(rows);
  if (kernel == paper_kernel) page.view("prototype_graphs", kernel);
}

}  // namespace

void add_paper_page(Report& report, const RunReader& run) {
  Page page(report, "paper", "The paper's clusters");
  page.text(
      "A kernel measures how alike the graphs of two features are. The feature-graph paper projects the features by "
      "kernel PCA, cuts them into a fixed number of clusters, and asks whether each cluster has one token type: "
      "symbolic, alphabetic, numeric or mixed. To find features that are alike, use the families instead.");
  std::vector<std::string> kernels = run.settings.kernel.types;
  std::ranges::stable_partition(kernels, [](const std::string& kernel) { return kernel == paper_kernel; });
  for (const std::string& kernel : kernels) add_clusters(page, kernel, run.summary.maps.at(kernel));
  page.finish();
  report.link("Paper", page.route());
}

}  // namespace mechgraph

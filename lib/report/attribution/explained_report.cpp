#include "base/files.hpp"
#include "effects/results/current_names.hpp"
#include "job/migrate/results.hpp"
#include "report/attribution/attribution_report.hpp"
#include "report/attribution/term_blocks.hpp"
#include "report/circuits/drawing.hpp"

namespace mechgraph {
namespace {

CircuitDetails read_details(const ResultFolder& folder, const ExplainedCircuit& circuit) {
  if (!stays_inside(circuit.details))
    bad_input("{} names {}, which is not in its folder", folder.summary().string(), circuit.details);
  const Path file = folder.root / circuit.details;
  auto details = read_result<CircuitDetails>(file);
  if (details.fingerprint != circuit.fingerprint) {
    bad_input("{} is not of the circuit {} in {}. Repeat `mechgraph circuit explain` with --force", file.string(),
              circuit.name, folder.summary().string());
  }
  return details;
}

/// What web/explained.js draws: the details of a circuit, with its edges as a list in the graph's order.
Json drawn_details(const EdgeGraph& graph, const ExplainedCircuit& entry, const CircuitDetails& details,
                   const RunPages& pages) {
  Circuit circuit(graph, false);
  std::map<Index, const CarriedTerms*> by_number;
  for (const auto& [name, terms] : details.edges) {
    const std::optional<Index> number = graph.find_edge(name);
    if (!number) bad_input("{} has {}, which is no edge of its model", entry.details, name);
    circuit.set(number.value(), true);
    by_number[number.value()] = &terms;
  }
  Json edges = Json::array();
  Json carried = Json::array();
  for (const auto& [edge, terms] : by_number) {
    edges.push_back(ends_of(graph, edge));
    carried.push_back(*terms);
  }
  return {{"nodes", details.nodes},     {"edges", edges},
          {"carried", carried},         {"names", details.names},
          {"example", details.example}, {"layout", CircuitLayout(graph, circuit).to_json()},
          {"within", entry.within},     {"pages", pages}};
}

/// Returns the page's address.
std::string write_profile_page(Report& report, const ExplainedCircuit& circuit, const RunPages& pages) {
  Table fits{{"dictionary", "where the edges are scored", "in the full model"}};
  for (const DictionaryFit& fit : circuit.dictionaries)
    fits.push_back({fit.name, figure(fit.explained_variance, 2), figure(fit.full_explained_variance, 2)});
  Page page(report, "profile-" + circuit.name, "The profile of " + circuit.name);
  page.text("A circuit's profile is the sum of each feature's terms over all of its edges.")
      .append(largest_terms_document(circuit, {.pages = pages}))
      .heading("Explained variance")
      .table(fits);
  page.finish();
  return "#/" + page.route();
}

}  // namespace

Path write_explained_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  auto result = read_result<ExplainedResult>(folder.summary());
  std::vector<CircuitDetails> details;
  CurrentNames names(folder.root, result.dictionaries);
  for (ExplainedCircuit& circuit : result.circuits) {
    const std::set<std::string> unfit = unfit_dictionaries(circuit.dictionaries);
    names.renew(circuit, unfit);
    names.renew(details.emplace_back(read_details(folder, circuit)), unfit);
  }

  const EdgeGraph graph(result.shape);
  Report report(out, place);
  const RunPages pages = run_pages(report, names.runs());
  Page page(report, "explained", "What the circuits carry");
  std::vector<std::string> addresses;
  for (std::size_t i = 0; i < details.size(); ++i) {
    report.files().write_data(fmt::format("explained-{}", i),
                              drawn_details(graph, result.circuits[i], details[i], pages));
    addresses.push_back(write_profile_page(report, result.circuits[i], pages));
  }
  page.warning(names.dropped_note("circuit explain"))
      .append(explained_document(result, addresses))
      .view("explained", {{"circuits", column(result.circuits, &ExplainedCircuit::name)}});
  page.finish();
  report.link("Circuits", page.route());
  return report.finish();
}

}  // namespace mechgraph

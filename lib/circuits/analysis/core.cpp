#include "circuits/analysis/core.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "circuits/analysis/core_search.hpp"
#include "circuits/results/circuit_file.hpp"
#include "circuits/results/overlap.hpp"
#include "circuits/results/score_text.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

/// Each subset costs a pass of the full model. Of a larger core, only single edges and all are removed.
constexpr Index most_for_all_removals = 6;

/// Also leaves the last intersection, path-filtered, in `pool`.
Json intersections(const Evaluator& test, const std::vector<Circuit>& circuits, const Circuit& allowed, Circuit& pool) {
  Json steps = describe_overlap(test.graph(), circuits)["cumulative"];
  Circuit shared = allowed;
  std::vector<Circuit> pools;
  std::vector<Circuit> scored;
  for (const Circuit& circuit : circuits) {
    shared = shared & circuit;
    pool = pools.emplace_back(on_paths(test.graph(), shared));
    scored.insert(scored.end(), {pool, ~pool & allowed});
  }
  const std::vector<Trial> trials = test(scored);
  const std::vector<Json> interchange = interchange_scores(test.comm, *test.model, test.prompts, pools);
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    steps[i].update({{"interchange", interchange[i]},
                     {"circuits", i + 1},
                     {"on_paths", scored[2 * i].size()},
                     {"accuracy", trials[2 * i].accuracy},
                     {"interval", confidence_interval(trials[2 * i].accuracy, std::ssize(test.prompts))},
                     {"complement_accuracy", trials[2 * i + 1].accuracy}});
  }
  return steps;
}

Json removals_from_model(const Evaluator& test, const Circuit& core, const Circuit& allowed) {
  const std::vector<Index> edges = core.edges();
  const Circuit none(test.graph(), false);
  std::vector<Circuit> removed{none};
  for (const Index edge : edges) {
    const std::size_t extended = std::ssize(edges) <= most_for_all_removals ? removed.size() : 1;
    for (std::size_t i = 0; i < extended; ++i) removed.push_back(removed[i].with(edge, true));
  }
  if (removed.back() != core) removed.push_back(core);
  std::ranges::stable_sort(removed, {}, &Circuit::size);

  std::vector<Circuit> rest(removed.size());
  std::ranges::transform(removed, rest.begin(), [&](const Circuit& cut) { return ~cut & allowed; });
  const std::vector<Trial> trials = test(rest);
  Json rows = Json::array();
  for (std::size_t i = 0; i < removed.size(); ++i) {
    rows.push_back({{"removed", edge_names(test.graph(), removed[i])},
                    {"accuracy", trials[i].accuracy},
                    {"interval", confidence_interval(trials[i].accuracy, std::ssize(test.prompts))}});
  }
  return rows;
}

Json removals_from_circuits(const Evaluator& test, const Circuit& core, const std::vector<Circuit>& circuits) {
  std::vector<Circuit> scored;
  for (const Circuit& circuit : circuits) scored.insert(scored.end(), {circuit, circuit & ~core});
  const std::vector<Trial> trials = test(scored);
  Json rows = Json::array();
  for (std::size_t i = 0; i < circuits.size(); ++i) {
    rows.push_back({{"edges", circuits[i].size()},
                    {"core_edges", (circuits[i] & core).size()},
                    {"accuracy", trials[2 * i].accuracy},
                    {"accuracy_without_core", trials[2 * i + 1].accuracy}});
  }
  return rows;
}

std::string removal_tables(const Json& result) {
  Table model{{"removed from the full model", "accuracy", "95% interval"}};
  for (const Json& row : result["removals"]) {
    const auto names = row["removed"].get<std::vector<std::string>>();
    const bool is_long = std::ssize(names) > most_for_all_removals;
    model.push_back({names.empty() || is_long ? fmt::format("{} edges", names.size())
                                              : fmt::format("`{}`", fmt::join(names, "`, `")),
                     percentage(row["accuracy"]), percent_range(row["interval"])});
  }
  Table circuits{{"circuit", "edges", "of the core", "accuracy", "without the core"}};
  for (const Json& row : result["circuits"]) {
    circuits.push_back({std::to_string(circuits.size() - 1), with_commas(row["edges"]), with_commas(row["core_edges"]),
                        percentage(row["accuracy"]), percentage(row["accuracy_without_core"])});
  }
  return format_table(model) + "\n" + format_table(circuits);
}

}  // namespace

Options CoreSettings::options() {
  return {number_option("core.min-accuracy", min_accuracy, 0, 1, "that a core must reach on validation"),
          integer_option("core.max-exhaustive", max_exhaustive, 0, 20,
                         "try all subsets of up to so many edges; a larger intersection is first cut down greedily"),
          path_option("core.given", given, "a circuit to take as the core, in place of the search")};
}

Json describe_core(const Evaluator& validation, const Evaluator& test, const std::vector<Circuit>& circuits,
                   const Circuit& allowed, const CoreSettings& settings) {
  const EdgeGraph& graph = test.graph();
  Circuit core;
  if (!settings.given.empty()) core = test.comm.agreed([&] { return CircuitFile(settings.given).circuit(graph); });
  Circuit pool;
  Json result{{"cumulative", intersections(test, circuits, allowed, pool)},
              {"items", test.prompts.size()},
              {"edges", Json::array()},
              {"found", true}};
  if (settings.given.empty()) {
    const CoreSearch search = find_core(validation, pool, settings.min_accuracy, settings.max_exhaustive);
    result["found"] = search.found;
    result["search"] = {{"pool", pool.size()},
                        {"exhaustive", search.is_exhaustive},
                        {"trials", search.trials},
                        {"items", validation.prompts.size()},
                        {"min_accuracy", settings.min_accuracy},
                        {"constant_accuracy", search.constant_accuracy},
                        {"accuracy", search.trial.accuracy}};
    if (!search.found) return result;
    core = search.best;
  }
  core = core & allowed;
  Json scores = assess(test.comm, *test.model, test.prompts, core, allowed);
  scores.erase("logit_diffs");
  result.update({{"edges", edge_names(graph, core)},
                 {"reads_input", on_paths(graph, core).size() > 0},
                 {"scores", scores},
                 {"removals", removals_from_model(test, core, allowed)},
                 {"circuits", removals_from_circuits(test, core, circuits)}});
  return result;
}

std::string core_tables(const Json& result) {
  Table steps{
      {"circuits", "union", "intersection", "on paths", "accuracy", "95% interval", "under interchange", "complement"}};
  for (const Json& step : result["cumulative"]) {
    steps.push_back({step["circuits"].dump(), with_commas(step["union"]), with_commas(step["intersection"]),
                     with_commas(step["on_paths"]), percentage(step["accuracy"]), percent_range(step["interval"]),
                     interchange_cell(step), percentage(step["complement_accuracy"])});
  }
  std::string text =
      fmt::format("Intersections, on {} test prompts\n\n{}\n", with_commas(result["items"]), format_table(steps));
  if (result.contains("search")) {
    const Json& search = result["search"];
    text += fmt::format("The {} search of {} edges took {} trials. ", search["exhaustive"] ? "exhaustive" : "greedy",
                        with_commas(search["pool"]), with_commas(search["trials"]));
    if (!result["found"]) {
      return text + fmt::format(
                        "It found no core: on validation the best subset scores {}. A core must read the input, reach "
                        "{}, and clearly beat "
                        "the best constant answer's {}.\n",
                        percentage(search["accuracy"]), percentage(search["min_accuracy"]),
                        percentage(search["constant_accuracy"]));
    }
  }
  text += "The core:\n\n";
  for (const std::string name : result["edges"]) text += fmt::format("    {}\n", name);
  text += "\n" + describe_scores(result["scores"]);
  if (!result["reads_input"]) text += "It does not read the input, so a constant scores this.\n";
  return text + "\n" + removal_tables(result);
}

}  // namespace mechgraph

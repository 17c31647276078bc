#include "sweep/merge.hpp"

#include "circuits/results/search_summary.hpp"
#include "features/kernels/map_file.hpp"
#include "features/results/run_reader.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

using Row = nlohmann::ordered_json;

/// In a larger group of points, each is compared only with the first `max_references`.
constexpr std::size_t max_references = 100;

struct Clusters {
  Index task;
  std::vector<FeatureId> features;
  Labels labels;
};

TaskAgreement agreement(const Clusters& a, const Clusters& b, const std::string& kernel) {
  Labels in_a;
  Labels in_b;
  for (std::size_t i = 0; i < a.features.size(); ++i) {
    const auto found = std::ranges::lower_bound(b.features, a.features[i]);
    if (found == b.features.end() || *found != a.features[i]) continue;
    in_a.push_back(a.labels[i]);
    in_b.push_back(b.labels[found - b.features.begin()]);
  }
  if (in_a.empty()) return {a.task, b.task, kernel, 0, NAN, NAN};
  return {a.task,
          b.task,
          kernel,
          std::ssize(in_a),
          adjusted_rand_index(in_a, in_b),
          normalized_mutual_information(in_a, in_b)};
}

class Merger {
 public:
  void add_run(Index task, const RunFolder& folder, Row row) {
    const RunReader run(folder.root);
    const RunSummary& summary = run.summary;
    row.update({{"tokens", summary.tokens},
                {"l0", summary.l0},
                {"explained_variance", summary.explained_variance},
                {"features", summary.features}});
    if (summary.health && !summary.health->passed) row["health_check"] = "failed";
    for (const std::string& kernel : main_kernel_first(summary.kernels)) {
      const MapSummary& scores = summary.maps.at(kernel);
      row.update({{kernel + ".purity", scores.purity},
                  {kernel + ".floor", scores.floor},
                  {kernel + ".families", scores.families}});
      const DictionaryMap map = read_map(folder.map(kernel), run.graphs);
      const Clusters clusters{task, map.feature_ids, map.clusters};
      std::vector<Clusters>& earlier = references_[{summary.dictionary_identity(), kernel}];
      for (const Clusters& other : earlier) pairs.push_back(agreement(other, clusters, kernel));
      if (earlier.size() < max_references) earlier.push_back(clusters);
      const TaskAgreement with_first = agreement(earlier.front(), clusters, kernel);
      row[kernel + ".reference"] = earlier.front().task;
      row[kernel + ".shared"] = with_first.shared;
      row[kernel + ".ari"] = with_first.ari;
      row[kernel + ".nmi"] = with_first.nmi;
    }
    rows.push_back(std::move(row));
  }

  void add_circuits(const RunFolder& folder, Row row) {
    const auto summary = read_result<SearchSummary>(folder.summary());
    for (const FoundCircuit& circuit : summary.circuits) {
      row.update({{"circuit", circuit.file},
                  {"circuit_seed", circuit.seed},
                  {"edges", circuit.edges},
                  {"accuracy", circuit.accuracy},
                  {"kl", circuit.kl},
                  {"converged", circuit.converged},
                  {"ablation", summary.ablation},
                  {"logit_diff_share", circuit.logit_diff_share},
                  {"interchange_accuracy", circuit.interchange ? circuit.interchange->accuracy : NAN}});
      rows.push_back(row);
    }
  }

  std::vector<Row> rows;
  std::vector<TaskAgreement> pairs;

 private:
  /// The clusters that later points are compared with, by dictionary and kernel.
  std::map<std::pair<std::string, std::string>, std::vector<Clusters>> references_;
};

/// A column for every key of any row.
std::string as_csv(const std::vector<Row>& rows) {
  std::vector<std::string> header;
  for (const Row& row : rows) {
    for (const auto& [key, value] : row.items()) {
      if (std::ranges::count(header, key) == 0) header.push_back(key);
    }
  }
  std::string text = csv_row(header);
  for (const Row& row : rows) {
    std::vector<std::string> cells(header.size());
    for (std::size_t i = 0; i < header.size(); ++i) {
      const Row value = row.value(header[i], Row());
      if (value.dump() != "null") cells[i] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    text += csv_row(cells);
  }
  return text;
}

}  // namespace

SweepSummary merge_sweep(const Sweep& sweep, Output& out) {
  const RunFolder folder{sweep.out().folder};

  Merger merger;
  std::vector<UnfinishedTask> unfinished;
  for (const Index task : sweep.all_tasks()) {
    const Sweep::Status status = sweep.status(task);
    // `task` is an option of circuit discover.
    Row row{{"point", task}, {"state", status.state}};
    for (const Assignment& option : sweep.point(task).varied) row[option.name] = option.value;
    row["folder"] = sweep.folder(task).lexically_relative(folder.root).string();
    if (status.state != "done") {
      unfinished.push_back({task, status.state, status.error});
      merger.rows.push_back(row);
    } else if (sweep.is_of_runs()) {
      merger.add_run(task, {sweep.folder(task)}, row);
    } else {
      merger.add_circuits({sweep.folder(task)}, row);
    }
  }
  const Path table = std::filesystem::absolute(folder.root / "sweep.csv").lexically_normal();
  SweepSummary summary{sweep.size(), unfinished, merger.pairs, table};
  out.finish(summary, {{table.filename(), as_csv(merger.rows)}});
  return summary;
}

}  // namespace mechgraph

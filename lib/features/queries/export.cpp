#include "features/queries/export.hpp"

#include <set>

#include "base/progress.hpp"
#include "io/npz.hpp"

namespace mechgraph {
namespace {

std::set<Index> chosen_rows(const RunReader& run, const GraphExport& settings) {
  std::set<Index> rows;
  for (const Index feature : settings.features) rows.insert(run.row_of(feature));
  const std::vector<std::vector<Index>> members = members_of(run.map(run.main_kernel()).families.labels);
  for (const Index family : settings.families) {
    if (family >= std::ssize(members)) {
      bad_input("there is no family {}: the run's go from 0 to {}", family, members.size() - 1);
    }
    rows.insert(members[family].begin(), members[family].end());
  }
  if (!rows.empty()) return rows;
  for (Index row = 0; row < run.graphs.size(); ++row) rows.insert(row);
  return rows;
}

}  // namespace

Options GraphExport::options() {
  return {enum_option("graph", kind, {"cooccurrence", "directed", "role"}, "cooccurrence, directed or role"),
          integers_option("feature", features, 0, max_features, "only this feature; repeatable"),
          integers_option("family", families, 0, max_features, "only this family's features; repeatable")};
}

Index export_graphs(const RunReader& run, const GraphExport& settings, const Destination& out) {
  const std::set<Index> rows = chosen_rows(run, settings);
  const auto name_of_row = [&](Index row) { return fmt::format("feature-{}.graphml", run.feature_ids[row]); };
  std::map<std::string, std::string> fingerprints;
  for (const Index row : rows) fingerprints[name_of_row(row)] = run.graphs.fingerprint();
  OwnFiles files(out, "", {run.folder.graphs()}, Locking::patiently);
  for (const std::string& name : files.names()) {
    if (!name.ends_with(".graphml") || fingerprints.contains(name) ||
        files.fingerprint(name) == run.graphs.fingerprint())
      continue;
    if (!out.force)
      bad_input("{} holds the graphs of another run. Choose another --out, or replace them with --force",
                out.folder.string());
    files.retire(name);
  }
  const SharedFiles shared = files.share(fingerprints);
  Progress progress("export", "graphs", std::ssize(rows));
  for (const Index row : rows) {
    const FeatureGraph graph = run.graphs.read(row);
    write_file(shared.target(name_of_row(row)), graphml(graph, settings.kind, run.settings.graph, run.vocabulary));
    progress.advance(1);
  }
  return std::ssize(rows);
}

Index export_feature_map(const RunReader& run, const GraphKernel& kernel,
                         const std::function<std::shared_ptr<const Decoder>()>& load_decoder, const Destination& out) {
  OwnFile file(out, "mechgraph.feature-map", {run.folder.graphs()});
  KernelInputs inputs = run.settings.kernel_inputs();
  if (kernel.reads == GraphKernel::Reads::decoder) inputs.decoder = load_decoder();
  FeatureMap map = map_graphs(run.graphs, {0, run.graphs.size()}, kernel, inputs);
  sort_rows_by_key(map);
  std::vector<Index> columns = column(map.values, &MapEntry::key);
  std::vector<Index> keys = columns;
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  for (Index& key : columns) key = std::ranges::lower_bound(keys, key) - keys.begin();

  write_npz(file.target(), {{"format", npy_text("csr")},
                            {"shape", npy_vector<Index>({map.rows(), std::ssize(keys)})},
                            {"indptr", npy_vector(map.offsets)},
                            {"indices", npy_vector(columns)},
                            {"data", npy_vector(column(map.values, &MapEntry::value))},
                            {"feature_ids", npy_vector(run.feature_ids)},
                            {"keys", npy_vector(keys)}});
  return std::ssize(keys);
}

}  // namespace mechgraph

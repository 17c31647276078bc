#include "features/queries/export.hpp"

#include <set>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "features/pipeline/origin.hpp"
#include "hub/npz.hpp"

namespace mechgraph {
namespace {

std::set<Index> chosen_rows(const FinishedRun& run, const GraphExport& settings) {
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
  for (const std::vector<Index>& family : members) rows.insert(family.begin(), family.end());
  return rows;
}

}  // namespace

Options GraphExport::options() {
  return {enum_option("graph", kind, {"cooccurrence", "directed", "role"}, "cooccurrence, directed or role"),
          integers_option("feature", features, 0, max_features, "only this feature; repeatable"),
          integers_option("family", families, 0, max_features, "only this family's features; repeatable")};
}

Index export_graphs(const FinishedRun& run, const GraphExport& settings, const Path& folder) {
  const std::set<Index> rows = chosen_rows(run, settings);
  make_folder(folder);
  Progress progress("export", "graphs", std::ssize(rows));
  for (const Index row : rows) {
    const FeatureGraph graph = run.graphs.read(row);
    write_file(folder / fmt::format("feature-{}.graphml", graph.id),
               graphml(graph, settings.kind, run.settings.graph, run.vocabulary));
    progress.advance(1);
  }
  return std::ssize(rows);
}

Index export_feature_map(const FinishedRun& run, const GraphKernel& kernel, const Path& file) {
  if (std::filesystem::is_directory(file)) bad_input("--out must be a file, and {} is a folder", file.string());
  KernelInputs inputs = run.settings.kernel_inputs();
  if (kernel.reads == GraphKernel::Reads::decoder) {
    inputs.decoder = load_decoder(with_origin(run.settings).dictionary, read_manifest(parts_folder(run.activations())));
  }
  FeatureMap map = map_graphs(run.graphs, {0, run.graphs.size()}, kernel, inputs);
  for (Index row = 0; row < map.rows(); ++row) {
    std::ranges::sort(std::span(map.values).subspan(map.offsets[row], map.range(row).size()), {}, &MapEntry::key);
  }
  std::vector<Index> columns = column(map.values, &MapEntry::key);
  std::vector<Index> keys = columns;
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  for (Index& key : columns) key = std::ranges::lower_bound(keys, key) - keys.begin();

  make_folder(file.parent_path());
  write_npz(file, {{"format", npy_text("csr")},
                   {"shape", npy_vector<Index>({map.rows(), std::ssize(keys)})},
                   {"indptr", npy_vector(map.offsets)},
                   {"indices", npy_vector(columns)},
                   {"data", npy_vector(column(map.values, &MapEntry::value))},
                   {"feature_ids", npy_vector(run.feature_ids)},
                   {"keys", npy_vector(keys)}});
  return std::ssize(keys);
}

}  // namespace mechgraph

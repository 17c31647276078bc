#include "attribute/pipeline/graph_folder.hpp"

#include "attribute/files/feature_details.hpp"
#include "attribute/files/matrix_file.hpp"
#include "attribute/files/tracer_graph.hpp"
#include "attribute/results/experiments.hpp"
#include "base/files.hpp"
#include "base/progress.hpp"

namespace mechgraph {
namespace {

void require_own_graph(const Path& folder, const DescribedGraph& graph, const std::string& fingerprint) {
  const GraphFiles own{graph.slug};
  const Path matrix = folder / own.matrix();
  if (!graph.fingerprint.starts_with(fingerprint))
    bad_input("{} is a graph of another model or other transcoders. Delete it", (folder / own.groups()).string());
  if (std::filesystem::exists(matrix) && read_matrix_fingerprint(matrix) != graph.matrix_fingerprint)
    bad_input("{} and {} are not of the same graph. Delete both, or make them again with --force", matrix.string(),
              own.groups());
}

}  // namespace

std::vector<CostlyFiles> costly_graphs(const Path& folder, const std::string& fingerprint) {
  std::vector<std::string> all{graph_list_file, "features"};
  for (const char* extension : {".h5", ".json"}) {
    for (const Path& file : list_files(folder, extension)) all.push_back(file.filename());
  }
  const std::string others = "graphs of another model, other transcoders or another precision";
  return {{"*.h5", fingerprint, others, all},
          {fmt::format("*{}", GraphFiles::groups_ending), fingerprint, others, all}};
}

FolderContents::FolderContents(OwnFiles& files, const std::string& fingerprint) {
  for (const std::string& name : files.names()) {
    if (!name.ends_with(GraphFiles::groups_ending)) continue;
    DescribedGraph graph = read_graph(files.folder(), name.substr(0, name.rfind(GraphFiles::groups_ending)));
    // A graph of format version 1 records no fingerprints, and has no experiments but its own.
    if (!graph.fingerprint.empty()) {
      require_own_graph(files.folder(), graph, fingerprint);
      const std::vector<InterventionResult> listed_before = std::exchange(
          graph.interventions, experiments_in(graph, read_experiments(files.folder(), graph.slug, fingerprint)));
      if (Json(graph.interventions) != Json(listed_before))
        files.write_exactly(name, format_json_line(graph) + "\n", graph.fingerprint);
    }
    graphs.push_back(listed(graph));
    metadata.push_back(local_metadata(graph));
    for (const KeptNode& node : graph.nodes) {
      if (node.kind == "feature") features.insert({node.layer, node.index});
    }
  }
}

void write_details(Output& out, const std::set<std::array<Index, 2>>& features, const FeatureNames& names) {
  const Communicator& comm = out.comm();
  std::vector<std::array<Index, 2>> described(features.begin(), features.end());
  comm.broadcast(described);
  std::erase_if(described, [&](const auto& each) { return !names.has_run(each[0]) || !names.run(each[0])->profiles; });
  std::map<Index, std::string> of_runs;
  std::vector<Stage> stages;
  for (const auto [layer, feature] : described) {
    if (!of_runs.contains(layer)) of_runs[layer] = names.run(layer)->fingerprint();
    stages.push_back({"details", fmt::format("features/{}.json", tracer_number(layer, feature)), of_runs[layer]});
  }
  const std::vector<Index> due = out.due(stages);
  if (due.empty()) return;
  const SharedFiles files = out.share(subset(stages, due));
  Progress progress("details", "features", std::ssize(due));
  comm.agree([&] {
    for (Index i = comm.rank(); i < std::ssize(due);) {
      const Index layer = described[due[i]][0];
      const RunReader& run = *names.run(layer);
      std::optional<ContextDescriber> contexts = ContextDescriber::open(run);
      for (; i < std::ssize(due) && described[due[i]][0] == layer; i += comm.size()) {
        if (stop_requested()) throw Stopped();
        const Stage& stage = stages[due[i]];
        Json details =
            feature_details(run, contexts, names.dictionary_name(layer), static_cast<FeatureId>(described[due[i]][1]));
        details.update(
            {{"format", feature_details_format}, {"version", format_version}, {"fingerprint", stage.fingerprint}});
        write_file(files.target(stage.file), format_json_line(details));
        progress.update(std::min(i + comm.size(), std::ssize(due)));
      }
    }
  });
}

}  // namespace mechgraph

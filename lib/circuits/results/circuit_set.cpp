#include "circuits/results/circuit_set.hpp"

#include <set>

#include "circuits/results/overlap.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {

Json CircuitSet::overlap() const {
  Json result = describe_overlap(graph, circuits);
  for (std::size_t i = 0; i < paths.size(); ++i) result["circuits"][i]["file"] = paths[i];
  return result;
}

CircuitSet read_circuits(const std::vector<Path>& paths, const std::function<GraphShape()>& fallback) {
  const std::vector<CircuitFile> files(paths.begin(), paths.end());
  std::optional<GraphShape> shape;
  for (const CircuitFile& file : files) shape = shape ? shape : file.shape();
  if (!shape && fallback) shape = fallback();
  CircuitSet set{paths, EdgeGraph(shape.value_or(gpt2_small_shape))};
  for (const CircuitFile& file : files) {
    set.circuits.push_back(file.circuit(set.graph));
    set.records.push_back(file.record().json());
    std::vector<float>& scores = set.scores.emplace_back(file.all_scores(set.graph));
    if (std::ranges::min(scores) == std::ranges::max(scores)) scores.clear();
  }
  return set;
}

std::vector<std::string> circuit_names(const std::vector<Path>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const Path& path : paths) names.push_back(path.stem());
  std::vector<Path> folders = paths;
  for (int depth = 0; depth < 3 && std::set(names.begin(), names.end()).size() < names.size(); ++depth) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      folders[i] = folders[i].parent_path();
      names[i] = folders[i].filename() / names[i];
    }
  }
  return names;
}

bool has_its_circuits(const Path& study_file) try {
  const Json study = read_json(study_file);
  for (const char* key : {"sets", "without_core"}) {
    for (const Json& set : study.value(key, Json::array())) {
      for (const Json& entry : set.at("circuits")) {
        const Path path = study_file.parent_path() / entry.at("file").get<std::string>();
        if (!std::filesystem::exists(path)) return false;
        const Json record = CircuitFile(path).record().json();
        // These outlast a new scoring of the same edges.
        const double kl = entry.at("kl");
        if (record.at("seconds") != entry.at("seconds") ||
            std::abs(record.at("scores").at("kl").get<double>() - kl) > 1e-3 * (1 + kl))
          return false;
      }
    }
  }
  return true;
} catch (const Json::exception& error) {
  bad_input("{} is not as mechgraph wrote it: {}", study_file.string(), error.what());
}

}  // namespace mechgraph

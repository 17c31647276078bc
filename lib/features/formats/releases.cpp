#include "features/formats/releases.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

const Json& releases() {
  static const Json all = Json::parse(
#include "releases.inc"
  );
  return all;
}

}  // namespace

std::optional<Release> find_release(const std::string& name) {
  if (!releases().contains(lower_case(name))) return std::nullopt;
  const Json& entry = releases().at(lower_case(name));
  Release release{entry.at("repository")};
  const Json folders = entry.value("folders", Json::object());
  for (const auto& item : folders.items()) release.ids.push_back(item.key());
  return release;
}

void resolve_release(std::string& name, std::string& id) {
  const std::optional<Release> release = find_release(name);
  if (!release) return;
  const Json& entry = releases().at(lower_case(name));
  if (id.empty() || (!release->ids.empty() && std::ranges::count(release->ids, id) == 0)) {
    bad_input("the release {} has no dictionary \"{}\".{} Give an id such as {} with --sae.subfolder", name, id,
              suggestion(id, release->ids), entry.at("example").get<std::string>());
  }
  name = release->repository;
  id = entry.value("folders", Json::object()).value(id, id);
}

void apply_registry(const Path& location, DictionaryDescription& description) {
  const std::string origin = "SAELens's registry";
  const std::string lowered = lower_case(location.string());
  for (const Json& release : releases()) {
    const Path repository = lower_case(release.at("repository").get<std::string>());
    if (lowered.find(repository.filename().string() + "/") == std::string::npos) continue;
    if (release.contains("center")) description.claims.insert(description.claims.begin(), {origin, {.center = true}});
    if (release.contains("constant_norm"))
      description.config.normalization = DictionaryConfig::Normalization::constant_norm;
    const Json hosted = release.value("neuronpedia", Json::object());
    for (const auto& [folder, id] : hosted.items()) {
      if (lowered.ends_with(lower_case((repository.filename() / folder).string()))) description.neuronpedia = id;
    }
    const Json scales = release.value("scales", Json::object());
    if (!description.weights.input_scale && scales.contains(location.filename().string())) {
      description.weights.input_scale = scales.at(location.filename().string()).get<double>();
      description.weights.scale_origin = origin;
    }
  }
}

}  // namespace mechgraph

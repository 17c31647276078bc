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

void resolve_release(std::string& name, std::string& id) {
  if (!releases().contains(lower_case(name))) return;
  const Json& release = releases().at(lower_case(name));
  const Json folders = release.value("folders", Json::object());
  if (id.empty() || (!folders.empty() && !folders.contains(id))) {
    std::vector<std::string> ids;
    for (const auto& item : folders.items()) ids.push_back(item.key());
    bad_input("the release {} has no dictionary \"{}\".{} Give an id such as {} with --sae.subfolder", name, id,
              suggestion(id, ids), release.at("example").get<std::string>());
  }
  name = release.at("repository");
  id = folders.value(id, id);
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
